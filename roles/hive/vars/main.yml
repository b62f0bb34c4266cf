---
# What the first look found on the master. If --limit leaves that out, each node has looked for itself.
hive_master_host: >-
  {{ hostvars[hive_plan.master].hive_host if hive_plan.master in ansible_play_hosts_all
     else hive_host if hive_plan.local else runtime_master }}
