namespaces:
  scope:
    values:
      repository: {aliases: [repo]}
      session: {aliases: [Repo]}
      global: {aliases: [session]}
