namespaces:
  scope:
    values: [global, session]
  domain: {max: 1, values: [disks]}
