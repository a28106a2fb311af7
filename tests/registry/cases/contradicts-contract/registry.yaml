namespaces:
  scope:
    values: [global, session]
