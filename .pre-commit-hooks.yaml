- id: tagctl-lint
  name: tagctl lint
  description: Check the tag registry, the bank contract, and the agent configs named in `args`.
  entry: tagctl lint
  language: python
  # A change to the registry can break a config that did not change, so check them all each time.
  pass_filenames: false
  files: '(\.ya?ml|\.json5?|tagctl\.toml)$'
