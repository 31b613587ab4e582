"""Commands that chain several layers."""
