namespaces:
  user: {set_by: external, pattern: ".+"}
rules:
  - when: {id: "*"}
    add: ["user:admin"]
