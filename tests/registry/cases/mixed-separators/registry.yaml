namespaces:
  source:
    values:
      - live-runtime
      - session-reflection
      - sleep_consolidation
  waived:
    lint_ignore: [mixed-separators]
    values: [one-way, other_way]
