namespaces:
  scope:
    values: [global, session]
    pattern: ".+"
