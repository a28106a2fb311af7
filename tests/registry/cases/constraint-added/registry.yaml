namespaces:
  scope:
    values: [global, session]
constraints:
  - {if: "scope:global", excludes: "scope:session"}
