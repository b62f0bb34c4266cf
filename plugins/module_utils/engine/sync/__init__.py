"""The steps of a sync. `run.py` puts them in order."""
