"""`tagctl schema`: the registry's format, for editors."""

import json

from tagctl.registry.schema import RegistrySpec


def schema_text() -> str:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema = dialect | RegistrySpec.model_json_schema() | {"title": "tagctl registry"}
    return json.dumps(schema, indent=2) + "\n"
