"""Extensions that an operator had before the guard. The server loads them, and no test does."""

import asyncio
from pathlib import Path

from hindsight_api.extensions import (
    AuthenticationError,
    OperationValidatorExtension,
    Tenant,
    TenantContext,
    TenantExtension,
    ValidationResult,
)

SCHEMAS = {
    "live-test-token": "public",
    "write-only": "public",
    "few-tags": "public",
    "second-tenant": "second",
}


class TwoTenants(TenantExtension):
    def __init__(self, config):
        super().__init__(config)
        self._ready = {"public"}

    async def authenticate(self, context):
        if context.api_key not in SCHEMAS:
            raise AuthenticationError("Invalid API key")
        schema = SCHEMAS[context.api_key]
        if schema not in self._ready:
            await self.context.run_migration(schema)
            self._ready.add(schema)
        return TenantContext(schema_name=schema)

    async def list_tenants(self):
        return [Tenant(schema=schema) for schema in sorted(self._ready)]


class Inner(OperationValidatorExtension):
    """Refuses, rewrites and narrows. While the file in `HOLD` exists, it holds the worker back."""

    async def validate_retain(self, ctx):
        while ctx.request_context.internal and Path(self.config["hold"]).exists():
            await asyncio.sleep(0.05)
        if any("FORBIDDEN" in item["content"] for item in ctx.contents):
            return ValidationResult.reject("not here", 451)
        if ctx.bank_id.startswith("guarded-owned"):
            owned = [
                item | {"tags": [*item.get("tags", []), "folder:Owned"]} for item in ctx.contents
            ]
            return ValidationResult.accept_with(contents=owned)
        return ValidationResult.accept()

    async def validate_recall(self, ctx):
        if ctx.bank_id.startswith("guarded-owned"):
            return ValidationResult.accept_with(tags=["scope:repo"], tags_match="any_strict")
        return ValidationResult.accept()

    async def on_recall_complete(self, result):
        if result.bank_id.startswith("guarded-watched") and result.result:
            with Path(self.config["hold"]).with_name("recalled").open("a") as seen:
                seen.writelines(f"{each.text}\n" for each in result.result.results)

    async def validate_reflect(self, ctx):
        return ValidationResult.accept()

    async def validate_bank_read(self, ctx):
        context = ctx.request_context
        if context.api_key == "write-only" and not context.internal:
            return ValidationResult.reject("this key may only write")
        return ValidationResult.accept()

    async def resolve_write_tag_scope(self, ctx):
        return ["Scope:*"] if ctx.request_context.api_key == "few-tags" else None
