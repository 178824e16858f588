"""Keep the rules in a coding agent, through its hooks. The interface is `compactor hook`.

`events` gives each event to `recording`, `context` or `gating`, which share a `state` that `store`
keeps. Every event is a new process, and one comes before every tool call, so whatever is slow to
load is imported where it is used.
"""
