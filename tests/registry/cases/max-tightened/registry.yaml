namespaces:
  scope:
    values: [global, session]
    max: 1
  domain: {max: 2, values: [disks]}
