"""Looking after a node: status, log, restore, resolve and upkeep."""
