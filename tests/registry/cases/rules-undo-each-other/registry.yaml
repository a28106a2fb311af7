namespaces:
  lifecycle: {max: 1, values: [time-bounded, superseded]}
rules:
  - {when: {tag: "lifecycle:time-bounded"}, set: "lifecycle:superseded"}
  - {when: {tag: "lifecycle:superseded"}, set: "lifecycle:time-bounded"}
