namespaces:
  scope:
    values:
      repository:
      local: {deprecated: true, replaced_by: repositry}
      team: {replaced_by: repository}
  area: {deprecated: true, replaced_by: domain, values: [disks]}
