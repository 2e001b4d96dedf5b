"""Values, extensions, modifiers and the call pipeline. Private: import from `toolmod`."""
