---
argument_specs:
  main:
    short_description: The working tree, the first sync and cron
    description: Joins the agent directory to the hive, and proves that the node can fetch and push.
