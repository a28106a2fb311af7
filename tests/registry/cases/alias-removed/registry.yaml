namespaces:
  scope:
    values: [repository]
