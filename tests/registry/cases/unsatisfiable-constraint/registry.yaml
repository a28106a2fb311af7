namespaces:
  scope: {required: true, max: 1, values: [global, session]}
  kind: {values: [draft, note, secret]}
  project: {pattern: ".+"}
constraints:
  - {if: "kind:draft", requires: ["scope:global", "scope:session"]}
  - {if: "kind:secret", excludes: "scope:*"}
  - {if: "kind:note", requires: "project:*"}
  - {if: "project:*", excludes: "kind:note"}
  - {if: "scope:session", requires: "project:*"}
