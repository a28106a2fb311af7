from pathlib import Path

from tagctl.registry.load import inspect_text, load_registry

CHECKOUT = Path(__file__).parents[2]
STARTER = load_registry(CHECKOUT / "tagctl/bundled/registry.yaml")

# The demo's vocabulary, which most tests use, with the starter's kind of rule in place of its own.
_DEMO_TEXT = (CHECKOUT / "tagctl/bundled/demo/registry.yaml").read_text("utf-8")
FULL_TEXT = f"""\
{_DEMO_TEXT.partition("# Rules")[0]}rules:
  - when: {{id: "*"}}
    copy_tags: ["scope:*", "domain:*", "knowledge:*", "platform:*", "document_type:*",
                "project:*", "project_scope:*", "lifecycle:*", "freshness:*"]
"""

# One of everything that the format has.
SAMPLE_TEXT = """\
version: 1
namespaces:
  scope:
    set_by: model
    required: true
    max: 1
    unclassified: unclassified
    values:
      global: Everywhere.
      session: One conversation.
      repository: {description: One repository., aliases: [repo]}
      repo-local: {deprecated: true, replaced_by: repository}
      team: {deprecated: true}
      unclassified: None fits.
  domain:
    set_by: model
    aliases: [topic]
    values: {storage: Disks., security: Keys., feature-work: Building.}
  project:
    set_by: model
    pattern: "[a-z0-9][a-z0-9._-]*"
    values: {openclaw: The agent.}
  repo: {deprecated: true, replaced_by: project}
  project_scope: {values: [none]}
  authority: {values: [cis, cisa]}
  source: {max: 1, values: [chat, upload]}
  folder: {set_by: external, pattern: ".+"}
bare: ["[0-9a-f]{8}", "\\\\d{4}-\\\\d\\\\d-\\\\d\\\\dT\\\\d\\\\d:\\\\d\\\\d"]
constraints:
  - {if: "scope:repository", requires: "project:*"}
  - {if: "project_scope:none", excludes: "project:*"}
rules:
  - {when: {id: "openclaw:*"}, add: ["source:chat"]}
  - {when: {metadata.kind: "file*"}, add: ["source:upload"]}
  - {when: {tag: "domain:security", id: "cis/*"}, add: ["authority:cis"]}
"""


def registry_from(text):
    return inspect_text(text, "registry.yaml").registry()


FULL = registry_from(FULL_TEXT)
SAMPLE = registry_from(SAMPLE_TEXT)
