namespaces:
  scope:
    values: [global]
  scope:
    values:
      - session
      - session
