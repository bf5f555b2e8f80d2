"""One module a command. Each has `run(settings)`, which calls its analysis and publishes the result."""
