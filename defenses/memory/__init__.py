"""The memory agent: keep a bank of what happened, and speak up when the agent needs it.

`watch` is one observation of a `scene`, and `lines` words its answer.

- The `bank` holds `attempts` at `actions`. `repeats` finds one made again with no `renewal`.
- `matching` holds the `demands` of the `standing` rules against each `move` that is `asked` for or
  `called`, by their `words`, and by the gate's `checking` where that can read the call. For a
  request, `weighing` has the last word.
- The `advisor` asks the model, whose words pass as `hearsay`.
"""
