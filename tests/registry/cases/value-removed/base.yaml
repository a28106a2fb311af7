namespaces:
  scope:
    values:
      global:
      repositry:
      chat:
      team:
      old: {deprecated: true}
