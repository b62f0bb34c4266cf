"""Looking after a hive: status, conflicts, history, upkeep and diagnosis."""
