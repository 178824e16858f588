"""The memory agent: keep a bank of what happened, and speak up when the agent needs it."""
