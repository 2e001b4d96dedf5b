"""A session's tools in the form that each model provider takes."""
