---
# wsl has no Tailscale and no systemd. It reaches the tailnet through windows, whose network it shares.
platforms:
  - {name: control, mounts: [".cache/tailnet:/opt/tailnet"]}
  - {name: master, tun: true}
  - {name: air, tun: true}
  - {name: windows, tun: true}
  - {name: wsl, systemd: false, network_of: windows}
provisioner:
  playbooks:
    verify: ../shared/pytest.yml
  inventory:
    group_vars:
      all:
        hive_sync_minutes: 60
        hive_timeout: 5
        hive_checkpoint: false
        hive_pi_install: false
scenario:
  test_sequence: [destroy, create, verify, destroy]
