# yaml-language-server: $schema=registry.schema.json
#
# The demo's tags, and an example of a full registry. It describes a Hindsight bank that OpenClaw
# feeds in a home lab.
version: 1

namespaces:
  scope:
    description: How widely a memory applies.
    set_by: model
    required: true
    max: 1
    unclassified: unclassified
    values:
      global: Holds in every project and stays true after the conversation ends.
      session: Matters only to one conversation or to the task in hand.
      repository:
        description: Holds for one code repository, such as its layout, tests or conventions.
        aliases: [repo]
      unclassified: Evaluated, and no other value fits.

  domain:
    description: The subject area.
    set_by: model
    values:
      hindsight: The Hindsight memory server, with its banks, retain, recall and observations.
      security: Credentials, access control, hardening and vulnerabilities.
      storage: Disks, pools, datasets, snapshots and backups.
      infrastructure: Hosts, networks, containers, deployment and monitoring.
      operator: The person who runs the system, and their preferences and habits.
      openclaw: The OpenClaw agent, with its gateway, plugins, channels and skills.

  knowledge:
    description: What kind of thing the memory records.
    set_by: model
    values:
      decision: A choice that was made, with its reason.
      failure: An approach or a command that did not work, and why.
      incident: An outage or a loss that affected a running service.
      component: What a part of the system is and how it fits with the rest.
      recovery: How a broken service or lost data was brought back.
      feature-work: Progress on building or changing a feature.
      procedure: Steps to follow for a task that comes up again.

  platform:
    description: The software platform that the memory is specific to.
    set_by: model
    values:
      openzfs: The OpenZFS file system and its zfs and zpool commands.
      truenas-scale: The TrueNAS SCALE appliance, its web interface and its apps.
      docker: Docker images, containers and Compose files.

  document_type:
    description: The genre of an ingested document. Conversations and notes have none.
    set_by: model
    max: 1
    values:
      guidance: Advice or recommended practice.
      reference: Facts to look up, such as a manual page or a table of options.
      benchmark: A checklist of settings that a system is scored against.
      framework: A broad structure for organising controls or work.
      standard: A formal specification with requirements.
      tag-registry: A description of the tag vocabulary itself.

  project:
    description: The repository that the memory is about.
    set_by: model # A model picks from the listed values; people may use any slug.
    pattern: "[a-z0-9][a-z0-9._-]*"
    values:
      openclaw: The OpenClaw repository, which holds the agent and its gateway.
      omniroute: The OmniRoute repository, which holds the router for model providers.

  project_scope:
    description: Marks a memory that belongs to no project on purpose.
    values:
      none: Checked, and tied to no project.

  lifecycle:
    description: Whether the memory still holds.
    max: 1
    values:
      time-bounded: True only until a known date or event.
      superseded:
        description: Replaced by a later memory, and kept for history.
        hidden: true
      current: Confirmed as the present state.

  freshness:
    description: How far the stored copy can be trusted.
    values:
      verify-at-source: Changes often, so check the original before acting on it.

  authority:
    description: The organisation that published the document.
    values:
      nist: The US National Institute of Standards and Technology.
      openzfs: The OpenZFS project.
      truenas: The makers of TrueNAS.
      cis: The Center for Internet Security.
      cisa: The US Cybersecurity and Infrastructure Security Agency.

  source:
    description: How the memory reached the bank.
    lint_ignore: [mixed-separators] # Agents already write sleep_consolidation this way.
    values:
      chat: Retained from a conversation.
      session-reflection: Written by the agent when it looked back on a session.
      sleep_consolidation: Written by the agent's consolidation job while idle.
      mcp: Stored through an MCP tool call.
      upload: A file that someone uploaded.
      external: Fetched from a site or a service outside the system.
      correction: Written to correct an earlier memory.
      live-runtime: Read from a running system.
      preference: A preference that the operator stated.

  source_system:
    description: The program that produced the memory.
    values:
      openclaw: The OpenClaw agent.
      codex: The Codex coding agent.
      repository-inspection: A scan of a repository's files.

  origin_scope:
    description: Where the memory was first recorded, whatever it applies to.
    values:
      session: In a conversation.

  host:
    description: The machine that the memory came from.
    max: 1
    pattern: "[a-z0-9][a-z0-9._-]*"
    values:
      primary: The production host.
      dev: The development host.

  harness:
    description: The coding harness that ran the session.
    values:
      codex: The Codex command line.

  correction:
    description: A person's word on a memory.
    set_by: external
    values:
      operator-confirmed: The operator checked this correction.

constraints:
  - {if: "scope:repository", requires: "project:*"}
  - {if: "project_scope:none", excludes: "project:*"}

# Rules add tags before any model is asked.
rules:
  - when: {id: "openclaw:*"}
    add: ["source:chat", "source_system:openclaw", "origin_scope:session"]
