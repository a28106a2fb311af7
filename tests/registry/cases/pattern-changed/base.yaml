namespaces:
  project: {pattern: ".+"}
bare: ["[0-9]+"]
