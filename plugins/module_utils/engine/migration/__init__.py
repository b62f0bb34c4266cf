"""Bringing what an earlier release stored on this node to the current format."""
