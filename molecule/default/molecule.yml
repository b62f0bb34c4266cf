---
platforms:
  - {name: master, groups: [hive_master]}
  - {name: wsl, groups: [hive_nodes]}
  - {name: air, groups: [hive_nodes]}
  - {name: nas, later: true}
provisioner:
  inventory:
    group_vars:
      all:
        hive_transport: ssh
        hive_master_address: master
        hive_sync_minutes: 1
        hive_pi_install: false
    host_vars:
      nas: {hive_user: alice}
scenario:
  test_sequence: [destroy, create, prepare, converge, verify, destroy]
