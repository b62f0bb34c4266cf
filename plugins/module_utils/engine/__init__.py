"""The pi-hive engine: all the logic behind the command and the Ansible modules."""

__version__ = "2.0.0"
