"""Access to git, the working files and node-local state."""
