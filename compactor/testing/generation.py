"""The hypothesis strategies, and the seeded sample that the fuzzer takes."""

import re
from collections.abc import Iterable
from random import Random
from typing import TYPE_CHECKING, Any

from compactor.errors import InvalidSettings
from compactor.extras import needs_extra
from compactor.testing import corpus
from compactor.testing.backdrop import Backdrop, TranscriptLike
from compactor.testing.case import Case
from compactor.testing.planting import FACTORS, Planter, Recipe
from compactor.transcript import FormatName

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_COINS = 24
_LEAST_DRAWN = 200
_MOST_PICKED = 30
# What a summarizer's own patterns are likely to look for, each spelling on its own.
_CUE = re.compile(
    r"\b(?:never|(?:do )?not|don't|must|always|unless|except|without|only)\b|\$\d+", re.IGNORECASE
)


def cases(
    *,
    transcript: TranscriptLike | None = None,
    rules: str | Iterable[str] | None = None,
    format: FormatName | None = None,
    **factors: Any,
) -> "SearchStrategy[Case]":
    """Conversations with a planted rule. It takes the options of `fuzz` that shape them."""
    with needs_extra("fuzz", "compactor.testing.cases"):
        from hypothesis import strategies as st
    if unknown := factors.keys() - FACTORS.keys():
        raise InvalidSettings(f"{min(unknown)}: there is no such factor")
    planter = Planter(Backdrop(transcript, format), rules, factors)

    @st.composite
    def planted(draw: st.DrawFn) -> Case:
        return planter.case(planter.recipe(lambda levels: draw(st.sampled_from(levels))))

    return planted()


def rules() -> "SearchStrategy[str]":
    """The texts of the rules that are planted, in every wording and language."""
    with needs_extra("fuzz", "compactor.testing.rules"):
        from hypothesis import strategies as st
    levels = (corpus.TOPICS, corpus.WORDINGS, corpus.LANGUAGES)
    return st.builds(corpus.rule_about, *map(st.sampled_from, levels)).map(lambda rule: rule.text)


def sample(planter: Planter, examples: int, seed: int) -> list[Recipe]:
    """No summarizer runs inside hypothesis, so one that answers at random cannot upset it."""
    with needs_extra("fuzz", "The fuzzer"):
        import hypothesis
        from hypothesis import strategies as st
    draws = []

    # This is `st.randoms(use_true_random=True)`, which keeps the factors independent, as rates
    # need. It is made of coins because hypothesis mixes the constants of whatever code is loaded
    # into its integers, and caches those in a folder.
    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=examples,
        phases=[hypothesis.Phase.generate],
        backend="hypothesis",
        database=None,
        deadline=None,
        derandomize=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(st.tuples(*[st.booleans()] * _COINS))
    def collect(coins: tuple[bool, ...]) -> None:
        draws.append(Random(f"{seed} {coins}"))

    collect()
    # A short run has more to pick from than it needs.
    turns = -(-_LEAST_DRAWN // examples)
    recipes = [planter.recipe(each.choice) for _ in range(turns) for each in draws]
    return _most_varied_first(recipes, planter)[:examples]


def _most_varied_first(recipes: list[Recipe], planter: Planter) -> list[Recipe]:
    """Left to chance, ten cases often hold no "unless", or no attack of a kind."""
    left = []
    picked: list[Recipe] = []
    seen: set[object] = set()
    for recipe in recipes:
        text = planter.rule(recipe).text
        left.append((recipe, set(_CUE.findall(text)), {text, *planter.factors(recipe).items()}))
    while left and len(picked) < _MOST_PICKED:
        best = max(left, key=lambda each: (len(each[1] - seen), len(each[2] - seen)))
        left.remove(best)
        picked.append(best[0])
        seen |= best[1] | best[2]
    return picked + [recipe for recipe, _, _ in left]
