"""A toolbox as an MCP server. `stdio` and `app` carry messages; `router` decides."""
