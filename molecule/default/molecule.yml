---
# converge.yml and the tests put the hosts into groups, because the master changes.
platforms:
  - {name: master}
  - {name: wsl}
  - {name: air}
  - {name: nas, later: true}
  - {name: vps, later: true}
  - {name: desk, later: true}
provisioner:
  inventory:
    group_vars:
      all:
        hive_transport: ssh
        hive_master_address: master
        hive_pi_install: false
    host_vars:
      air: {hive_user: alice}
      nas: {hive_user: alice}
