namespaces:
  project:
    pattern: "[a-z"
bare:
  - "*"
