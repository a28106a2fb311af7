namespaces:
  scope:
    description: How widely it applies.
