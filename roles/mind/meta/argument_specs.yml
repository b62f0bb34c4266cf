---
argument_specs:
  share:
    short_description: The hive's shared starting content
    description: Written on the master only, and never over an edited file. git carries it to the others.
