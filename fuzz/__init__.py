"""Fuzzers. A target is a context manager that gives a check, which draws from a `Random`."""
