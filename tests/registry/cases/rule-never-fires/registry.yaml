namespaces:
  lifecycle: {max: 1, values: [time-bounded, superseded]}
rules:
  - {when: {tag: "lifecycle:time-bounded", older_than: 30d}, add: "lifecycle:superseded"}
