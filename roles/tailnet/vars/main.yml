---
tailnet_serves_ssh: "{{ 'hive_master' in group_names and hive_transport == 'tailscale_ssh' }}"
tailnet_keyring: /usr/share/keyrings/tailscale-archive-keyring.gpg
