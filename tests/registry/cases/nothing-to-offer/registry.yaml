namespaces:
  project:
    set_by: model
    pattern: "[a-z]+"
