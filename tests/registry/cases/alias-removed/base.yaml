namespaces:
  scope:
    values:
      repository: {aliases: [repo]}
