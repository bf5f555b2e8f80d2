"""One module a command: read, compute, write. Each has `run(settings)`, which is also the Python API."""
