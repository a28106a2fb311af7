"""Shape the server's answers on the wire, for the sake of what a client shows its model."""

from typing import Any

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext


async def shown_once(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
    """Give OpenClaw each result as JSON text alone, and other clients the structured form too.

    Its Tool Search shows a model a structured result twice, and then cuts what is too long.
    """
    result = await call_next(ctx)
    client = ctx.session.client_params
    if isinstance(result, dict) and client and client.client_info.name.startswith("openclaw"):
        result.pop("structuredContent", None)
        for tool in result.get("tools", ()):
            tool.pop("outputSchema", None)
    return result


async def tools_only(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
    """Offer no prompts and no resources, since there are none.

    OpenClaw would make four tools of them, which push ours out of a search's results.
    """
    result = await call_next(ctx)
    if isinstance(result, dict):
        for capability in ("prompts", "resources"):
            result.get("capabilities", {}).pop(capability, None)
    return result
