---
argument_specs:
  main:
    short_description: The hive's shared starting content
    description: Written on the master only, and never over what is there. git carries it to the others.
