namespaces:
  scope:
    values:
      local: {deprecated: true, replaced_by: team}
      team: {deprecated: true, replaced_by: local}
