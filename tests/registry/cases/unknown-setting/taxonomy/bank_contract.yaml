newer_keys: [reflect_depth]
config:
  retain_mision: Keep decisions.
  reflect_depth: 2
  llm_model: small
