"""A framework's limit is only a trigger to it, so programs run with limits that nothing fits."""

from collections.abc import Sequence
from typing import Any

from compactor.errors import BudgetTooSmall
from compactor.integrations._shared.adapter import Adapter, Fitted, logger

_LEAST_ROOM = 350
"""Tokens for a header, a short record and one exchange."""
ENOUGH_ROOM = 1000


class LenientAdapter(Adapter):
    """A `limit` gives way if it is too small to work in, but never past the `ceiling`."""

    has_warned = False

    def workable(self, limit: int, ceiling: int, fixed: int) -> int:
        """The limit to use beside `fixed` tokens that cannot be cut."""
        is_cramped = limit - fixed < _LEAST_ROOM
        return self._raised(limit, ceiling, fixed) if is_cramped else min(limit, ceiling)

    def fit_within(
        self,
        limit: int,
        ceiling: int,
        messages: Sequence[Any],
        system: Any = None,
        tools: Any = None,
        **changes: object,
    ) -> Fitted:
        try:
            return self.fit(
                messages, system, tools, stored=True, **_first_try(limit, ceiling), **changes
            )
        except BudgetTooSmall as error:
            budget = self.after(error, ceiling)
            return self.fit(messages, system, tools, stored=True, budget=budget, **changes)

    async def afit_within(
        self,
        limit: int,
        ceiling: int,
        messages: Sequence[Any],
        system: Any = None,
        tools: Any = None,
        **changes: object,
    ) -> Fitted:
        try:
            return await self.afit(
                messages, system, tools, stored=True, **_first_try(limit, ceiling), **changes
            )
        except BudgetTooSmall as error:
            budget = self.after(error, ceiling)
            return await self.afit(messages, system, tools, stored=True, budget=budget, **changes)

    def after(self, error: BudgetTooSmall, ceiling: int) -> int:
        """The limit for a second try."""
        if error.budget >= ceiling:
            raise error
        return self._raised(error.budget, ceiling, sum(error.needs.values()))

    def _raised(self, limit: int, ceiling: int, needed: int) -> int:
        raised = min(needed + max(limit, ENOUGH_ROOM), ceiling)
        if raised > limit and not self.has_warned:
            self.has_warned = True
            logger.warning(
                f"A limit of {limit:,} tokens leaves no room for the rules and a conversation, so "
                f"requests may take up to {raised:,}. `budget` sets a limit that never gives way."
            )
        return raised


def _first_try(limit: int, ceiling: int) -> dict[str, Any]:
    """So small a limit is not worth a rule."""
    is_small = limit < min(ENOUGH_ROOM, ceiling)
    return {"budget": limit, "on_overflow": "raise"} if is_small else {"budget": limit}
