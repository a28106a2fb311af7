"""The MCP server. Only `tagctl mcp` imports it, since it needs the `mcp` extra."""
