---
# meta/argument_specs.yml describes these.
hive_tailscale_auth_key: ""
hive_tailscale_login_server: ""
hive_tailscale_up_flags: []
hive_tailscale_timeout: 60
hive_tailscale_repository: https://pkgs.tailscale.com/stable
hive_tailscale_join: true
