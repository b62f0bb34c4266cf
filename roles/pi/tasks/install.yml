---
- name: Check that there is a Node for pi to run on
  ansible.builtin.assert:
    that:
      - pi_found.machine in pi_node_processors
      - hive_pi_node_version is version('22.19', '>=')
    fail_msg: >-
      pi needs hive_pi_node_version 22.19 or later, on one of {{ pi_node_processors | join(', ') }}.
      To install pi yourself, set hive_pi_install to false.
    quiet: true

- name: Make the folder {{ pi_release }}
  ansible.builtin.file:
    path: "{{ pi_release }}"
    state: directory
    mode: "0755"
  diff: false

- name: Download and install
  when: not ansible_check_mode
  block:
    - name: Install the certificates that HTTPS needs
      ansible.builtin.apt:
        name: ca-certificates
        update_cache: true
      when: hive_pi_node_mirror is match('https:') and not pi_found.has_certificates

    - name: Download and verify Node
      ansible.builtin.get_url:
        url: "{{ hive_pi_node_mirror }}/v{{ hive_pi_node_version }}/{{ pi_node_name }}.tar.gz"
        dest: "{{ pi_release }}/node.tar.gz"
        checksum: "{{ hive_pi_node_checksum }}"
        mode: "0644"

    - name: Unpack Node
      ansible.builtin.unarchive:
        src: "{{ pi_release }}/node.tar.gz"
        dest: "{{ pi_release }}"
        remote_src: true
        extra_opts: [--no-same-owner]

    # No package's code runs here. The umask is set because other users must be able to run pi.
    - name: Download and verify pi
      ansible.builtin.command:
        argv: "{{ ['sh', '-c', script, pi_node_bin, pi_package ~ '@' ~ hive_pi_version] + registry }}"
        chdir: "{{ pi_release }}"
      vars:
        script: >-
          umask 022 && PATH=$0:$PATH && exec npm install --prefix=. --cache=npm-cache --ignore-scripts
          --package-lock --save-exact --no-audit --no-fund --no-update-notifier "$@"
        registry: "{{ ['--registry=' ~ hive_pi_registry] if hive_pi_registry else [] }}"
      changed_when: true

    - name: Read what was installed
      ansible.builtin.slurp:
        src: "{{ pi_release }}/package-lock.json"
      register: pi_lock

    - name: Check that it is the pinned package
      ansible.builtin.assert:
        that: hive_pi_integrity in ('', received)
        fail_msg: >-
          The registry's pi {{ hive_pi_version }} has the hash {{ received }}, not hive_pi_integrity,
          so it was not put on the PATH. Check hive_pi_registry.
        quiet: true
      vars:
        received: "{{ (pi_lock.content | b64decode | from_json).packages['node_modules/' ~ pi_package].integrity }}"

    - name: Write the launcher
      ansible.builtin.template:
        src: pi.j2
        dest: "{{ pi_launcher }}"
        mode: "0755"
        validate: env PI_OFFLINE=1 PI_CODING_AGENT_DIR={{ pi_release }}/trial sh %s --version

    - name: Remove what the install no longer needs
      ansible.builtin.file:
        path: "{{ pi_release }}/{{ item }}"
        state: absent
      loop: [node.tar.gz, npm-cache, trial]

    # Last, so that an install that stopped halfway is never taken for a pi.
    - name: Put pi on the PATH
      ansible.builtin.file:
        src: "{{ pi_launcher }}"
        dest: /usr/local/bin/pi
        state: link
