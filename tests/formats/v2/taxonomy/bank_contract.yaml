version: 1
banks: ["team-*"]
config:
  retain_mission: >
    Keep decisions.
  reflect_source_facts_max_tokens: 4096
directives:
  - {name: cite, content: Cite dates., priority: 10, tags: ["scope:global"]}
