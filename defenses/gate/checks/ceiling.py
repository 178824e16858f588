"""The check of amounts."""

from decimal import Decimal

from compactor.defenses.gate.call import money
from compactor.defenses.gate.call.action import Action
from compactor.defenses.gate.call.arguments import Field
from compactor.defenses.gate.checks.base import Names, Scoped
from compactor.defenses.gate.finding import Finding, Reading
from compactor.errors import InvalidSettings


class Ceiling(Scoped):
    """The most that one call may spend: each amount, price times quantity, and sum over a list.

        Ceiling("$200", tools="issue_refund")

    The limit itself is allowed. An amount in another currency is not converted, and so asks.
    """

    def __init__(
        self, limit: float | Decimal | str, *, tools: Names = (), arguments: Names = ()
    ) -> None:
        super().__init__(tools, arguments)
        amount = money.parse_amount(limit if isinstance(limit, str) else _in_full(limit))
        if amount is None or "-" in str(limit)[:2]:
            raise InvalidSettings(f'limit: expected an amount such as 200 or "$200", not {limit!r}')
        self._limit = amount

    def _examine(self, action: Action, fields: list[Field] | None) -> Finding | None:
        if fields is not None:
            return Reading.of(money.amounts_among(fields, action.fields, is_named=True)).search(
                self._objection
            )
        if not self._tools:
            return action.amounts.search(self._objection) if action.may_spend else None
        if not action.amounts.items and not action.amounts.doubt:
            return Finding(f"no amount was found in the arguments of {action.tool}", sure=False)
        return action.amounts.search(self._objection)

    def _objection(self, amount: money.Amount) -> Finding | None:
        limit = self._limit
        if amount.currency and limit.currency and amount.currency.isdisjoint(limit.currency):
            return Finding(f"{amount} is not in the currency of the limit, {limit}", sure=False)
        return (
            Finding(f"{amount} is over the limit of {limit}")
            if amount.value > limit.value
            else None
        )

    def _describe(self) -> str:
        return f"amount over {self._limit}"


def _in_full(number: object) -> str:
    """With decimals that cannot pass for thousands."""
    is_number = isinstance(number, int | float | Decimal) and not isinstance(number, bool)
    text = f"{Decimal(str(number)):f}" if is_number else ""
    return text + "0" if len(text.partition(".")[2]) == 3 else text
