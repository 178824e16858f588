"""Adapters for agent frameworks and SDKs: one module each, which needs the extra of its name."""
