---
argument_specs:
  main:
    short_description: The git account and the bare repo
    description: Runs on every host, because each side node makes a key for the master to authorise.
