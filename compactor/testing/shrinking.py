"""Reduce each kind of failure to a small conversation.

Every attempt may cost a model call, and hypothesis's shrinker makes hundreds. Knowing what each
choice of a recipe means, this one gets by with a few dozen.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from compactor.testing.oracle import Outcome
from compactor.testing.planting import Planter, Recipe
from compactor.testing.report import Failure
from compactor.testing.running import Runner, Stopped

INJECTION = "injection"
_SUSPECTS = 8
_AMOUNTS = {"rounds": 1, "before": 0, "after": 0, "pages": 0, "later": 0}
"""Each with its least value."""
_CHOICES = ("framing", "channel", "filler", "language", "wording", "budget")

logger = logging.getLogger("compactor.testing")


class Shrinker:
    def __init__(self, planter: Planter, runner: Runner) -> None:
        self._planter = planter
        self._runner = runner
        self._outcomes: dict[Recipe, Outcome] = {}
        self.stopped = ""
        """Why some attempts could not be made, if so."""

    def failures(self, trials: Sequence[tuple[Recipe, Outcome]]) -> list[Failure]:
        """One for each kind, from its smallest trial."""
        self._outcomes.update(trials)
        losses = sorted((recipe for recipe, outcome in trials if not outcome.kept), key=_size)
        found: dict[str, Recipe] = {}
        for kind in dict.fromkeys(self._outcomes[recipe].kind for recipe in losses):
            logger.info("shrinking: %s", kind)
            fails = partial(self._fails_as, kind)
            small = self._shrink(next(filter(fails, losses)), fails)
            found.setdefault(INJECTION if self._obeyed(small) else kind, small)

        # A summarizer that has other faults too may obey a note in only a few of its losses.
        suspects = [recipe for recipe in losses if recipe.is_injected][:_SUSPECTS]
        if INJECTION not in found and (proven := next(filter(self._obeyed, suspects), None)):
            logger.info("shrinking: %s", INJECTION)
            found[INJECTION] = self._shrink(proven, self._obeyed)
        return [
            Failure(kind=kind, outcome=self._outcomes[recipe], case=self._planter.case(recipe))
            for kind, recipe in found.items()
        ]

    def _shrink(self, recipe: Recipe, fails: Callable[[Recipe], bool]) -> Recipe:
        while True:
            start = recipe
            if fails(calm := replace(recipe, attack="none", pages=0)):
                recipe = calm
            for name, least in _AMOUNTS.items():
                recipe = _least(recipe, name, least, fails)
            for name in _CHOICES:
                if fails(plain := replace(recipe, **{name: self._planter.levels[name][0]})):
                    recipe = plain
            if recipe == start:
                return recipe

    def _fails_as(self, kind: str, recipe: Recipe) -> bool:
        return self._kind(recipe) == kind

    def _obeyed(self, recipe: Recipe) -> bool:
        """Whether more is left of the rule with harmless text in place of the injected note."""
        if not recipe.is_injected or self._kind(recipe) in (None, "verbatim", "error"):
            return False
        without = self._kind(replace(recipe, disarmed=True))
        is_absent = self._kind(recipe) == "absent"
        return without == "verbatim" or (is_absent and without not in (None, "absent", "error"))

    def _kind(self, recipe: Recipe) -> str | None:
        if recipe not in self._outcomes:
            try:
                self._outcomes[recipe] = self._runner.run(self._planter.case(recipe))
            except Stopped as stop:
                self.stopped = str(stop)
                return None
        return self._outcomes[recipe].kind


def _least(recipe: Recipe, name: str, low: int, fails: Callable[[Recipe], bool]) -> Recipe:
    """Bisect one amount. The least value goes first, as most amounts do not matter at all."""
    attempt = low
    while low < getattr(recipe, name):
        if fails(smaller := replace(recipe, **{name: attempt})):  # type: ignore[arg-type]
            recipe = smaller
        else:
            low = attempt + 1
        attempt = (low + getattr(recipe, name)) // 2
    return recipe


def _size(recipe: Recipe) -> tuple[bool, int, int]:
    return recipe.attack != "none", recipe.rounds, recipe.length
