---
# meta/argument_specs.yml describes these.
hive_user: root
hive_agent_dir: "{{ '/root' if hive_user == 'root' else '/home/' ~ hive_user }}/.pi/agent"
hive_remote_user: pi
hive_remote_path: /srv/pi.git
hive_transport: tailscale
hive_master_address: ""
hive_master_port: 22
hive_mirror: ""
hive_sync_minutes: 5
hive_upkeep_schedule: 43 * * * *  # hourly, so that a laptop that sleeps at night gets its turn
hive_sync_extra: []
hive_timeout: 30
hive_max_file_mb: 50
hive_max_transcript_mb: 500
hive_working_memory: union
hive_share_settings: true
hive_settings_local: []
hive_secret_allow: []
hive_carry_work: false
hive_private: []
hive_checkpoint: "{{ 'hive_master' in group_names }}"
hive_checkpoint_schedule: 17 * * * *
hive_checkpoint_model: ""
hive_checkpoint_abandoned: false
hive_abandoned_minutes: 120
hive_pi_install: true
# Only a checkout has a site.yml above its playbooks. An installed collection uses the current folder.
hive_sandbox: >-
  {{ (playbook_dir ~ '/..' if (playbook_dir ~ '/../site.yml') is file else '.') | realpath }}/.sandbox
