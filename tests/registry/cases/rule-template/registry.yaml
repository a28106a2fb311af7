namespaces:
  project: {pattern: ".+"}
rules:
  - when: {id: "*"}
    add: ["project:{project}"]
