---
# `git hash-object` of the remember skill as each release wrote it.
mind_released_skills:
  - d0e11c098fb0bb4a6bbedce516adba699a4c9216  # 1.0.0
  - cb46358d8263ffa3dfe5876a47cd540ca838c22b  # 1.1.0
  - 68e50470519152e1509317cc6c390db78be61273  # 1.2.0
# The same for the starter AGENTS.md.
mind_released_instructions:
  - 2d912f571dcd920dc03ab57c8e9bcf569afd53bd  # 1.0.0 and 1.1.0
  - f0890d60a47e4aa06e28be4f34fceb278274ea4c  # 1.2.0
# The sandbox has no keys to show which nodes were ever set up, but it has their folders.
mind_sandbox_nodes: >-
  {{ [hive_plan.places.remote_path | dirname] | product(groups.hive_nodes | default([]))
     | map('path_join') | select('directory') | map('basename') | list }}
