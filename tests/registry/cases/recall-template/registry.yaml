namespaces:
  project: {pattern: "[a-z]+", values: [shop]}
