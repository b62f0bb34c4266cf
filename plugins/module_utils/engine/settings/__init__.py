"""pi's settings, which follow from node to node by key."""
