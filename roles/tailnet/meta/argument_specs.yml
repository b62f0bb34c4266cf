---
argument_specs:
  main:
    short_description: Tailscale, installed and logged in
    description:
      - Installs Tailscale where it is missing, and joins the tailnet with an auth key.
      - A host that is on the tailnet keeps its settings, except that the transport V(tailscale_ssh)
        turns Tailscale SSH on at the master. WSL with no Tailscale is left to the one on Windows.
      - Leaves the name and address of the host in C(hive_tailnet).
    options:
      hive_tailscale_auth_key:
        description: A reusable auth key, best kept in Ansible Vault. Only logged-out hosts receive it.
        type: str
        no_log: true
      hive_tailscale_login_server:
        description: The control server's URL, if it is not the vendor's.
        type: str
      hive_tailscale_up_flags:
        description: Further flags for C(tailscale up) at login, such as C(--advertise-tags=tag:hive).
        type: list
        elements: str
        default: []
      hive_tailscale_timeout:
        description: Seconds to wait for a login.
        type: int
        default: 60
      hive_tailscale_repository:
        description: The vendor's apt repository, or a mirror of it.
        type: str
        default: https://pkgs.tailscale.com/stable
      hive_tailscale_join:
        description: Set to false for a host that reaches the tailnet through another machine.
        type: bool
        default: true
