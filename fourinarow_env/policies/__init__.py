"""The policy interface, validated calls into a policy, and games between policies."""
