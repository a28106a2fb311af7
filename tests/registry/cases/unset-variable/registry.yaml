namespaces:
  host: {pattern: "[a-z]+"}
