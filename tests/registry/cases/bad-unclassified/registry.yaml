namespaces:
  scope:
    values: [global, session]
    unclassified: none
