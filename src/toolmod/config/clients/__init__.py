"""MCP clients' own files, translated into the tables of a `toolmod.toml`."""
