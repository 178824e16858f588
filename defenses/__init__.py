"""Find the rules, follow their life, and keep them in front of the agent."""
