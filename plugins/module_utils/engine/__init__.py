"""The pi-hive engine: all the logic behind the command and the Ansible modules."""

__version__ = "1.2.0"
