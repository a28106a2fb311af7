namespaces:
  project: {values: [openclaw]}
