---
# meta/argument_specs.yml describes these.
hive_pi_version: 1.10.0
hive_pi_integrity: "{{ pi_known_integrity[hive_pi_version] | default('') }}"
hive_pi_registry: ""
hive_pi_node_version: 22.22.3
hive_pi_node_mirror: https://nodejs.org/dist
hive_pi_node_checksum: sha256:{{ hive_pi_node_mirror }}/v{{ hive_pi_node_version }}/SHASUMS256.txt
hive_pi_auth: ""
