"""Code shared by the workbench and the experiment applications."""
