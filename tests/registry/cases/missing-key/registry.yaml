namespaces:
  scope:
    values: [global, session]
constraints:
  - {if: "scope:global"}
rules:
  - {when: {id: "*"}}
