entity_labels:
  namespaces: [scope]
  tag: true
