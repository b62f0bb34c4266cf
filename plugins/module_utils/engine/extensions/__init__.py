"""Trying an extension or package that arrives in the real pi, before it replaces what works."""
