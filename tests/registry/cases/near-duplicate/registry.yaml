namespaces:
  domain:
    values:
      - backup
      - backups
      - security
      - secuirty
  authority:
    values: [cis, cisa]
  host:
    values: [node1, node2, node-a, node-b]
