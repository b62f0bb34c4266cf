---
namespace: pi_hive
name: mind
version: 2.0.0
description: One pi identity across many machines, through one git repo
readme: README.md
authors: [The pi-hive contributors]
license: [GPL-3.0-or-later]
tags: [linux, tools, git, tailscale]
build_ignore:
  - ".*"
  - "*.egg-info"
  - "*/__pycache__"
  - ansible.cfg
  - benchmarks
  - build
  - collections
  - dist
  - Makefile
  - molecule
  - node_modules
  - pyproject.toml
  - requirements-test.txt
  - scripts
  - site.yml
  - tests
  - tsconfig.json
