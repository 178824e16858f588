"""For a framework that says when to compact and what to keep, with or without a ceiling."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from compactor.api import extract_rules
from compactor.errors import InvalidSettings
from compactor.formats import user_message
from compactor.integrations._shared.adapter import Adapter
from compactor.integrations._shared.options import for_rules, rereadable
from compactor.settings import NO_BUDGET

_LEAST_RECORD, _MOST_RECORD = 300, 4000
_HEADER, _PER_RULE = 100, 20


class TriggeredAdapter(Adapter):
    def __init__(self, budget: float | None, model: object, options: Mapping[str, Any]) -> None:
        options = rereadable(options)
        if budget is None:
            for name in ("background", "target"):
                if options.get(name):
                    raise InvalidSettings(f"{name}: it needs `budget`")
            budget = options.get("window") or NO_BUDGET
        super().__init__(budget, model, options)
        self.rule_options = for_rules(options)

    async def summary_of(
        self, messages: Sequence[Any], tokens: int | None = None, **changes: object
    ) -> str:
        """All their rules, and a record of `tokens`: by default a quarter of their size."""
        budget = await asyncio.to_thread(self._room_for, messages, tokens)
        return await self.acondense(messages, budget=min(budget, self.budget), **changes)

    def _room_for(self, messages: Sequence[Any], record: int | None) -> int:
        record = record or min(max(self.count(messages) // 4, _LEAST_RECORD), _MOST_RECORD)
        rules = extract_rules(messages, **self.rule_options)
        header = _HEADER + sum(self.count([user_message(r.text)]) + _PER_RULE for r in rules)
        return header + max(record, header)  # past half the budget, rules would be demoted
