config:
  reflect_source_facts_max_tokens: -1
