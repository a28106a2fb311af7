namespaces:
  scope:
    values: [global, session]
    requierd: true
    colour: red
