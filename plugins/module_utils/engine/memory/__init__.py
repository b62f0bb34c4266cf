"""What pi does with the hive: load, close, checkpoint, recall."""
