"""The command line. Each command has `NAME_arguments` and `run_NAME`, in the module of its subject."""
