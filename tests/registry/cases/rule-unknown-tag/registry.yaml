namespaces:
  scope:
    values: [global, session]
rules:
  - when: {id: "runbook:*"}
    add: ["scope:globl"]
