---
namespace: pi_hive
name: mind
version: 2.0.0
description: One pi identity across many machines, through one git repo
readme: README.md
authors: [The pi-hive contributors]
license: [GPL-3.0-or-later]
tags: [linux, tools, git, tailscale]
# Everything but our own files. scripts/build_ignore.py writes this list: run it after adding a playbook.
build_ignore:
  ["*/.*", "*/__pycache__", "*_vars", "docs/*.*[!d]", "meta/[!r]*", "plugins/*.*[!y]", "roles/*/defaults/[!m]*",
   "roles/*/vars/[!m]*", "[!CLRdimpr]*", "C", "C[!H]*", "CH", "CH[!A]*", "CHA", "CHA[!N]*", "CHAN", "CHAN[!G]*",
   "CHANG", "CHANG[!E]*", "CHANGE", "CHANGE[!L]*", "CHANGEL", "CHANGEL[!O]*", "CHANGELO", "CHANGELO[!G]*",
   "CHANGELOG", "CHANGELOG[!.]*", "CHANGELOG.", "CHANGELOG.[!m]*", "CHANGELOG.m", "CHANGELOG.m[!d]*",
   "CHANGELOG.md[!/]*", "L", "L[!I]*", "LI", "LI[!C]*", "LIC", "LIC[!E]*", "LICE", "LICE[!N]*", "LICEN", "LICEN[!S]*",
   "LICENS", "LICENS[!E]*", "LICENSE[!/]*", "R", "R[!E]*", "RE", "RE[!A]*", "REA", "REA[!D]*", "READ", "READ[!M]*",
   "READM", "READM[!E]*", "README", "README[!.]*", "README.", "README.[!m]*", "README.m", "README.m[!d]*",
   "README.md[!/]*", "d", "d[!o]*", "do", "do[!c]*", "doc", "doc[!s]*", "docs[!/]*", "i", "i[!n]*", "in", "in[!v]*",
   "inv", "inv[!e]*", "inve", "inve[!n]*", "inven", "inven[!t]*", "invent", "invent[!o]*", "invento", "invento[!r]*",
   "inventor", "inventor[!y]*", "inventory[!/]*", "m", "m[!e]*", "me", "me[!t]*", "met", "met[!a]*", "meta[!/]*", "p",
   "p[!l]*", "pl", "pl[!au]*", "pla", "pla[!y]*", "play", "play[!b]*", "playb", "playb[!o]*", "playbo", "playbo[!o]*",
   "playboo", "playboo[!k]*", "playbook", "playbook[!s]*", "playbooks[!/]*", "plu", "plu[!g]*", "plug", "plug[!i]*",
   "plugi", "plugi[!n]*", "plugin", "plugin[!s]*", "plugins[!/]*", "r", "r[!o]*", "ro", "ro[!l]*", "rol", "rol[!e]*",
   "role", "role[!s]*", "roles[!/]*", "inventory/[!l]*", "inventory/l", "inventory/l[!o]*", "inventory/lo",
   "inventory/lo[!c]*", "inventory/loc", "inventory/loc[!a]*", "inventory/loca", "inventory/loca[!l]*",
   "inventory/local", "inventory/local[!.]*", "inventory/local.", "inventory/local.[!y]*", "inventory/local.y",
   "inventory/local.y[!m]*", "inventory/local.ym", "inventory/local.ym[!l]*", "inventory/local.yml[!/]*",
   "playbooks/[!flpst]*", "playbooks/f", "playbooks/f[!o]*", "playbooks/fo", "playbooks/fo[!r]*", "playbooks/for",
   "playbooks/for[!g]*", "playbooks/forg", "playbooks/forg[!e]*", "playbooks/forge", "playbooks/forge[!t]*",
   "playbooks/forget", "playbooks/forget[!.]*", "playbooks/forget.", "playbooks/forget.[!y]*", "playbooks/forget.y",
   "playbooks/forget.y[!m]*", "playbooks/forget.ym", "playbooks/forget.ym[!l]*", "playbooks/forget.yml[!/]*",
   "playbooks/l", "playbooks/l[!e]*", "playbooks/le", "playbooks/le[!a]*", "playbooks/lea", "playbooks/lea[!v]*",
   "playbooks/leav", "playbooks/leav[!e]*", "playbooks/leave", "playbooks/leave[!.]*", "playbooks/leave.",
   "playbooks/leave.[!y]*", "playbooks/leave.y", "playbooks/leave.y[!m]*", "playbooks/leave.ym",
   "playbooks/leave.ym[!l]*", "playbooks/leave.yml[!/]*", "playbooks/p", "playbooks/p[!l]*", "playbooks/pl",
   "playbooks/pl[!a]*", "playbooks/pla", "playbooks/pla[!n]*", "playbooks/plan", "playbooks/plan[!.]*",
   "playbooks/plan.", "playbooks/plan.[!y]*", "playbooks/plan.y", "playbooks/plan.y[!m]*", "playbooks/plan.ym",
   "playbooks/plan.ym[!l]*", "playbooks/plan.yml[!/]*", "playbooks/s", "playbooks/s[!ity]*", "playbooks/si",
   "playbooks/si[!t]*", "playbooks/sit", "playbooks/sit[!e]*", "playbooks/site", "playbooks/site[!.]*",
   "playbooks/site.", "playbooks/site.[!y]*", "playbooks/site.y", "playbooks/site.y[!m]*", "playbooks/site.ym",
   "playbooks/site.ym[!l]*", "playbooks/site.yml[!/]*", "playbooks/st", "playbooks/st[!a]*", "playbooks/sta",
   "playbooks/sta[!t]*", "playbooks/stat", "playbooks/stat[!u]*", "playbooks/statu", "playbooks/statu[!s]*",
   "playbooks/status", "playbooks/status[!.]*", "playbooks/status.", "playbooks/status.[!y]*", "playbooks/status.y",
   "playbooks/status.y[!m]*", "playbooks/status.ym", "playbooks/status.ym[!l]*", "playbooks/status.yml[!/]*",
   "playbooks/sy", "playbooks/sy[!n]*", "playbooks/syn", "playbooks/syn[!c]*", "playbooks/sync",
   "playbooks/sync[!.]*", "playbooks/sync.", "playbooks/sync.[!y]*", "playbooks/sync.y", "playbooks/sync.y[!m]*",
   "playbooks/sync.ym", "playbooks/sync.ym[!l]*", "playbooks/sync.yml[!/]*", "playbooks/t", "playbooks/t[!e]*",
   "playbooks/te", "playbooks/te[!m]*", "playbooks/tem", "playbooks/tem[!p]*", "playbooks/temp",
   "playbooks/temp[!l]*", "playbooks/templ", "playbooks/templ[!a]*", "playbooks/templa", "playbooks/templa[!t]*",
   "playbooks/templat", "playbooks/templat[!e]*", "playbooks/template", "playbooks/template[!s]*",
   "playbooks/templates[!/]*"]
