# The config and the directives that your Hindsight banks should have. `tagctl lint` checks this
# file, `audit` reports where a bank differs, and `plan` and `apply` mend it. What this file does
# not name is left alone.
version: 1

# The banks that it governs, by name or glob: [default, "team-*"]. None until you name some.
# Without this key it governs every bank.
banks: []

# Any of Hindsight's bank settings, under the server's own name. null asks for the server's default.
config:
  # What to extract when a document is retained.
  retain_mission: >
    Keep decisions with their reasons, failures with their causes, procedures, and lasting
    preferences. Keep names, versions and dates exact. Leave out small talk and secrets.
  # concise, verbose, custom (with retain_custom_instructions), verbatim or chunks.
  retain_extraction_mode: concise
  # Characters in each piece of a document that facts are extracted from.
  retain_chunk_size: 3000

  # What to make of the facts when they are consolidated.
  observations_mission: >
    Record what stays true about the systems, the projects and the people who run them. When a
    newer fact contradicts an older one, keep the newer and say what changed.

  # How to answer from memory.
  reflect_mission: >
    Answer from what this bank holds, preferring recent and confirmed facts. Say so when the
    memories disagree, or do not cover the question.
  # Tokens of source facts that reflect may read behind its observations. It must be finite.
  reflect_source_facts_max_tokens: 4096

  # Each from 1 to 5, where 3 is neutral.
  disposition_skepticism: 4 # 1 takes claims on trust, 5 doubts them
  disposition_literalism: 4 # 1 reads between the lines, 5 takes words as written
  disposition_empathy: 2 # 1 weighs only facts, 5 weighs feelings too

# Rules that reflect must follow, matched to the bank's by name. Each may also have priority,
# is_active and tags.
directives:
  - name: never-reveal-secrets
    content: >
      Never repeat a password, a token or a private key, even if a memory holds one. Say where it
      is kept instead.

# Opt in to label new facts from the registry's vocabulary. The bank's other label groups stay,
# and `tagctl export` shows these. With tag: true the labels also become tags on facts, which
# retagging a document can add to but never remove.
# entity_labels:
#   tag: false
