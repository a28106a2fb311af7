# Rules add tags before any model is asked.
rules:
  - when: {id: "openclaw:*"}
    add: ["source:chat", "source_system:openclaw", "origin_scope:session"]
