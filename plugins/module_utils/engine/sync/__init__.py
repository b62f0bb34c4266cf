"""The steps of a sync, and the network under it. `run.py` puts them in order."""
