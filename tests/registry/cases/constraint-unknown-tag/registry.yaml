namespaces:
  scope:
    values: [global, session]
constraints:
  - {if: "scope:sesion", requires: "project:*"}
