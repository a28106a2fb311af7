namespaces:
  scope:
    values:
      global:
      repository:
      session: {aliases: [chat]}
      team: {deprecated: true}
