"""git, the working files and their layout, node-local state and notices."""
