namespaces:
  scope:
    set_by: model
    values:
      global: Holds everywhere.
      session:
