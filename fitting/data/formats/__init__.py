"""Format detection, and a parser for each file format."""
