---
argument_specs:
  main:
    short_description: git, cron, GitPython and the pi-hive command
    description: Looks at every host first, so that bad input stops the run before anything changes.
