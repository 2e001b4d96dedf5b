"""Each module here with a `run()` is one benchmark of `scripts/bench`."""
