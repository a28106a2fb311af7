version: 1
namespaces:
  scope:
    description: How widely a memory applies.
    set_by: model
    required: true
    max: 1
    unclassified: unclassified
    values:
      global: {description: Holds in every project., aliases: [everywhere]}
      session: Holds for one conversation.
      unclassified: Evaluated, and no other value fits.
  host: {description: The machine that it is about., pattern: "[a-z]+"}
