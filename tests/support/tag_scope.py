"""A Hindsight extension, loaded by the server and not by the tests. It needs 1.2.0.

While the file in its `SWITCH` setting exists, every caller may write only `scope:` tags.
"""

from pathlib import Path

from hindsight_api.extensions import OperationValidatorExtension, ValidationResult


class ScopeOnly(OperationValidatorExtension):
    async def validate_retain(self, ctx):
        return ValidationResult.accept()

    validate_recall = validate_reflect = validate_retain

    async def resolve_write_tag_scope(self, ctx):
        return ["scope:*", "Scope:*"] if Path(self.config["switch"]).exists() else None
