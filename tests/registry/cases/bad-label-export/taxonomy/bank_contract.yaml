config:
  entity_labels: [{key: mood}]
entity_labels:
  namespaces:
    - scope
    - scoep
