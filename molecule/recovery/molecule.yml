---
# The tests put the hosts into groups, because the master changes.
platforms:
  - name: master
  - name: wsl
  - name: air
provisioner:
  inventory:
    group_vars:
      all:
        hive_transport: ssh
        hive_master_address: master
        hive_sync_minutes: 60
        hive_checkpoint: false
        hive_pi_install: false
    host_vars:
      air: {hive_user: alice}
