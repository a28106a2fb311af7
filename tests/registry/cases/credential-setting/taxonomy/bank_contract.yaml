newer_keys: [llm_api_key]
config:
  llm_api_key: not-a-real-key
