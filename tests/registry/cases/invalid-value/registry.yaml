namespaces:
  scope:
    values: [global, session]
    max: 0
    set_by: llm
    required: maybe
