namespaces:
  scope:
    values: [global, session]
  topic:
    values: [disks]
  area:
    values: [keys]
