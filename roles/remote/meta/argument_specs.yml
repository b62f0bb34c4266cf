---
argument_specs:
  repo:
    short_description: The git account and the bare repo
    description:
      - C(repo) makes both, on the master.
      - C(access) runs on every host, because each side node makes a key for the master to authorise.
        If the master has changed, it first closes the old remote.
      - C(revoke) takes a node's key away, and C(close) shuts every way in.
