---
# The plan module checks these once. Under the name main, Ansible would do so again in every play.
argument_specs:
  variables:
    short_description: The variables that describe a hive
    description: It has no tasks. The other roles depend on it for these defaults.
    options:
      hive_user:
        description: The account that runs pi. It must exist.
        type: str
        default: root
      hive_agent_dir:
        description: The working tree. By default C(.pi/agent) in C(/root) or C(/home/USER).
        type: str
      hive_remote_user:
        description: The account that owns the bare repo. It gets git on that repo and no shell.
        type: str
        default: pi
      hive_remote_path:
        description: The bare repo on the master.
        type: str
        default: /srv/pi.git
      hive_transport:
        description: How a side node reaches the master.
        type: str
        choices: [tailscale, tailscale_ssh, ssh, local]
        default: tailscale
      hive_master_address:
        description: The master's name or IP address. By default its tailnet name; required with V(ssh).
        type: str
      hive_master_port:
        description: The master's SSH port.
        type: int
        default: 22
      hive_mirror:
        description: A second git URL that the master pushes to, and refills an empty hive from.
        type: str
        no_log: true
      hive_sync_minutes:
        description: Minutes between cron's syncs, from 1 to 60.
        type: int
        default: 5
      hive_upkeep_schedule:
        description: When cron repacks and checks the repos, as five cron fields.
        type: str
        default: 43 * * * *
      hive_sync_extra:
        description: Further files and folders at the top of the agent directory that sync.
        type: list
        elements: str
        default: []
      hive_timeout:
        description: Seconds of silence after which a network call is given up.
        type: int
        default: 30
      hive_max_file_mb:
        description: A larger file is held back.
        type: int
        default: 50
      hive_max_transcript_mb:
        description: A larger transcript is held back.
        type: int
        default: 500
      hive_working_memory:
        description: Whether two rewrites of working memory both stay, or one goes to C(conflicts/).
        type: str
        choices: [union, regenerate]
        default: union
      hive_share_settings:
        description: Whether this node's pi settings follow the hive's.
        type: bool
        default: true
      hive_settings_local:
        description: Further keys of pi's settings that stay on this node.
        type: list
        elements: str
        default: []
      hive_secret_allow:
        description: Values, or names of masking rules, that are never masked.
        type: list
        elements: str
        default: []
      hive_carry_work:
        description: Whether this node carries unfinished work from the repos that pi runs in.
        type: bool
        default: false
      hive_private:
        description: Folders, such as C(~/clients). A session in or under one stays on this node.
        type: list
        elements: str
        default: []
      hive_checkpoint:
        description: Whether cron distils this node's activity into memory. By default only on the master.
        type: bool
      hive_checkpoint_schedule:
        description: When it does so, as five cron fields.
        type: str
        default: 17 * * * *
      hive_checkpoint_model:
        description: The model that distils, as C(PROVIDER/MODEL). By default pi's own choice.
        type: str
      hive_checkpoint_abandoned:
        description: Whether the checkpoint also distils other nodes' sessions that nobody closed.
        type: bool
        default: false
      hive_abandoned_minutes:
        description: How long such a session must have been quiet, 0 or more.
        type: int
        default: 120
      hive_pi_install:
        description: Whether to install pi where it is missing.
        type: bool
        default: true
      hive_sandbox:
        description: With the transport V(local), the folder that holds the whole hive.
        type: str
