"""Entry point for `python -m pi_hive`."""

from .cli.launch import launch

launch()
