---
pi_package: "@earendil-works/pi-coding-agent"
pi_known_integrity:
  1.10.0: sha512-9300XHCA+1ZeRH8QeDhA2JVKhDhRAtyUZ5/goIzDMy0dfmNH+K4/wtLZczrSy10KyULW3c2a6E8XLmHqr6rArg==

# Each pair of versions has a folder of its own, so an upgrade never changes files under a running pi.
pi_releases: /opt/pi-hive/
pi_release: "{{ pi_releases }}pi-{{ hive_pi_version }}-node-{{ hive_pi_node_version }}"
pi_launcher: "{{ pi_release }}/pi"

pi_node_processors: {x86_64: x64, aarch64: arm64, armv7l: armv7l, ppc64le: ppc64le, s390x: s390x}
pi_node_name: node-v{{ hive_pi_node_version }}-linux-{{ pi_node_processors[pi_found.machine] }}
pi_node_bin: "{{ pi_release }}/{{ pi_node_name }}/bin"
