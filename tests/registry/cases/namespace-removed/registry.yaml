namespaces:
  scope:
    values: [global, session]
  domain:
    aliases: [area]
    values: [keys]
