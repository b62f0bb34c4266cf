"""The check that pi's extensions load on this node, and what they need for that."""
