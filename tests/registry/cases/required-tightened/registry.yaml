namespaces:
  scope:
    values: [global, session]
    required: true
  domain: {required: true, set_by: model, values: {disks: Pools.}}
  waived: {required: true, values: [x], lint_ignore: [required-tightened]}
