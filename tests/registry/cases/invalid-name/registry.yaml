namespaces:
  "scope:x":
    values: ["global "]
