"""Toolboxes, sessions and function tools. Private: import from `toolmod`."""
