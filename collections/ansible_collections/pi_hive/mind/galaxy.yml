---
namespace: pi_hive
name: mind
version: 2.0.0
description: One pi identity across many machines, through one git repo
readme: README.md
authors: [The pi-hive contributors]
license: [GPL-3.0-or-later]
tags: [linux, tools, git, tailscale]
