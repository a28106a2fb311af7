# yaml-language-server: $schema=registry.schema.json
#
# The tags that this deployment allows. Make them your own, then run `tagctl lint`.
#
# set_by says who may add a namespace's tags:
#   model     a classifier may fill the namespace where it is empty; it reads the descriptions
#   rule      only rules and people (the default)
#   external  another system owns it; tagctl never adds or removes these
version: 1

namespaces:
  scope:
    description: How widely a memory applies.
    set_by: model
    required: true
    max: 1
    unclassified: unclassified
    values:
      global: Holds in every project, and stays true after the conversation ends.
      project:
        description: Holds for one project or repository, such as its plans, layout or conventions.
        aliases: [repository, repo]
      session: Matters only to one conversation or to the task in hand.
      unclassified: Evaluated, and no other value fits.

  project:
    description: The project that the memory is about.
    set_by: model
    pattern: "[a-z0-9][a-z0-9._-]*" # People and rules may use any such name.
    lint_ignore: [nothing-to-offer]
    # A classifier picks only from listed values, so list yours:
    # values:
    #   shop: The web shop, with its checkout and catalogue.

  lifecycle:
    description: Whether the memory still holds.
    max: 1
    values:
      time-bounded: True only until a known date or event.
      superseded:
        description: Replaced by a later memory, and kept for history.
        hidden: true # The guard leaves it out of recalls.

  source:
    description: How the memory reached the store.
    values:
      chat: Retained from a conversation.
      upload: A file or a page that someone added.

# Rules give tags before any classifier is asked.
rules:
  # A page gets the tags in its front matter, but for those that say where it came from.
  - {when: {id: "*"}, copy_tags: ["scope:*", "project:*", "lifecycle:*"]}
  # A tag from a document's path:
  # - {when: {id: "shop/*"}, add: ["project:shop"]}
  # A memory that expires by itself:
  # - {when: {tag: "lifecycle:time-bounded", older_than: 30d}, set: ["lifecycle:superseded"]}
