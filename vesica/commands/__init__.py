"""One module per command: its help text, `add_arguments` and `run`."""
