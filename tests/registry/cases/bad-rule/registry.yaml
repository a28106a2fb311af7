namespaces:
  scope:
    values: [global, session]
    max: 1
rules:
  - when: {title: "Runbook*"}
    add: ["scope:global", "scope:session"]
