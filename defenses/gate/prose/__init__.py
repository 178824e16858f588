"""Derive checks from a rule in plain words."""
