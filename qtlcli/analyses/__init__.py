"""One module a command: from settings to a `Result`, with no file written. Workflows and the API both call these."""
