"""Markdown, and the memory files that are written in it: their formats and merges."""
