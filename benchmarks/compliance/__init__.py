"""The rule-compliance benchmark. See docs/benchmark.md."""
