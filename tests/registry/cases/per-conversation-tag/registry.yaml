namespaces:
  session: {pattern: ".+"}
  project: {pattern: "[a-z]+"}
bare: ["[0-9a-f-]{36}"]
