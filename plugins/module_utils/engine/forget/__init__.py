"""Forgetting: the rewrite of history on the master, and how every node follows it."""
