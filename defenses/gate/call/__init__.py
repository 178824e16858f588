"""Read what a tool call would do, from its name and arguments alone. Nothing is run."""
