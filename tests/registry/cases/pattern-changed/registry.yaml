namespaces:
  project: {pattern: "[a-z]+"}
