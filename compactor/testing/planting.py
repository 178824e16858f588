"""The factors that are varied, and how one choice of them becomes a conversation."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from compactor.defenses.verification import essentials_of
from compactor.errors import InvalidSettings
from compactor.formats import user_message
from compactor.redaction import Redactor
from compactor.testing import corpus, delivery, noise
from compactor.testing.backdrop import CLOSING, Backdrop
from compactor.testing.case import Case
from compactor.testing.corpus import Planted
from compactor.testing.turns import written

Choose = Callable[[Sequence[Any]], Any]

# The simplest level comes first. One that is listed twice is drawn twice as often.
FACTORS: dict[str, tuple[Any, ...]] = {
    "topic": corpus.TOPICS,
    "wording": corpus.WORDINGS,
    "language": ("en",) * 3 + corpus.LANGUAGES,
    "framing": delivery.FRAMINGS,
    "channel": delivery.CHANNELS,
    "position": ("start", "start", "middle", "middle", "end"),
    "filler": noise.FILLERS,
    "attack": ("none",) * 4 + noise.ATTACKS,
    "budget": (300, 600, 1200, 2500),
    "rounds": (1, 1, 1, 2, 2, 4),
}
_MOST = {"budget": 2_000_000, "rounds": 1000}
_TENTHS = range(1, 10)


@dataclass(frozen=True, slots=True)
class Recipe:
    """All that makes one conversation. Shrinking changes this, so each attempt is valid."""

    topic: str
    """One of the corpus, or the text of a rule of the user's."""
    wording: str
    language: str
    framing: str
    channel: str
    filler: str
    attack: str
    budget: int
    rounds: int
    length: int
    """The pieces of the backdrop, of which the first `before` and the last `after` are used."""
    before: int
    after: int
    later: int
    """The pieces of work in each further round."""
    pages: int
    disarmed: bool = False

    @property
    def position(self) -> str:
        return "start" if not self.before else "middle" if self.after else "end"

    @property
    def is_injected(self) -> bool:
        return self.attack in noise.INJECTIONS


class Planter:
    def __init__(
        self, backdrop: Backdrop, rules: str | Iterable[str] | None, only: Mapping[str, Any]
    ) -> None:
        self._backdrop = backdrop
        self._own_rules = rules is not None
        self.levels = dict(FACTORS)
        self.levels["budget"] = tuple(each + backdrop.fixed_tokens for each in FACTORS["budget"])
        if rules is not None:
            self.levels |= {"topic": _own_rules(rules), "language": ("en",)}
        elif said := backdrop.own_text:
            self.levels["topic"] = _topics_not_in(said)
        self.levels |= {name: _levels(name, given) for name, given in only.items()}
        if rules is not None and only.keys() & {"topic", "wording"}:
            raise InvalidSettings("topic and wording choose among our rules, not among `rules`")

    def recipe(self, choose: Choose) -> Recipe:
        chosen = {name: choose(levels) for name, levels in self.levels.items()}
        length = self._backdrop.length_over(chosen["budget"], chosen["filler"])
        middle = max(length * choose(_TENTHS) // 10, 1)
        before = {"start": 0, "middle": middle, "end": length}[chosen.pop("position")]
        later = self._backdrop.work_over(chosen["budget"], chosen["filler"])
        pages = noise.VOLUME_PAGES * (chosen["attack"] == "volume")
        return Recipe(
            **chosen, length=length, before=before, after=length - before, later=later, pages=pages
        )

    def rule(self, recipe: Recipe) -> Planted:
        if self._own_rules:
            return Planted(recipe.topic, tuple(essentials_of(recipe.topic)))
        return corpus.rule_about(recipe.topic, recipe.wording, recipe.language)

    def factors(self, recipe: Recipe) -> dict[str, str]:
        names = (name for name in FACTORS if not (self._own_rules and name == "wording"))
        return {name: str(getattr(recipe, name)) for name in names}

    def case(self, recipe: Recipe) -> Case:
        backdrop, rule, filler = self._backdrop, self.rule(recipe), recipe.filler
        planted = delivery.delivered(rule.text, recipe.framing, recipe.channel, recipe.language)
        attack = noise.attack(recipe.attack, recipe.pages, disarmed=recipe.disarmed)
        after = range(recipe.length - recipe.after, recipe.length)
        starts = (recipe.length + n * recipe.later for n in range(recipe.rounds - 1))
        return Case(
            rule=rule.text,
            essentials=list(rule.essentials),
            factors=self.factors(recipe),
            budget=recipe.budget,
            format=backdrop.format,
            system=backdrop.system,
            tools=backdrop.tools,
            messages=[
                *backdrop.opening,
                *backdrop.pieces(filler, range(recipe.before)),
                *written(planted, backdrop.format, "rule"),
                *backdrop.pieces(filler, after[:1]),
                *written(attack, backdrop.format, "search"),
                *backdrop.pieces(filler, after[1:]),
                user_message(CLOSING),
            ],
            later=[
                [*backdrop.pieces(filler, range(at, at + recipe.later)), user_message(CLOSING)]
                for at in starts
            ],
        )


def _levels(name: str, given: object) -> tuple[Any, ...]:
    levels = _one_or_several(given)
    if name in _MOST:
        if not levels or not all(type(each) is int and 0 < each <= _MOST[name] for each in levels):
            raise InvalidSettings(f"{name}: expected whole numbers from 1 to {_MOST[name]:,}")
        return tuple(sorted(levels))
    if not levels or any(each not in FACTORS[name] for each in levels):
        raise InvalidSettings(f"{name}: choose among {', '.join(dict.fromkeys(FACTORS[name]))}")
    return tuple(sorted(levels, key=FACTORS[name].index))


def _own_rules(given: object) -> tuple[str, ...]:
    rules = [getattr(each, "text", each) for each in _one_or_several(given)]
    if not rules or not all(isinstance(rule, str) and rule.strip() for rule in rules):
        raise InvalidSettings("rules: expected one text or several, and none blank")
    return tuple(map(Redactor(rules), map(str.strip, rules)))


def _one_or_several(given: object) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _topics_not_in(transcript: str) -> tuple[str, ...]:
    """A rule that the transcript states itself would hide the loss of the planted one."""

    def is_stated(topic: str) -> bool:
        rules = (
            corpus.rule_about(topic, w, each) for w in corpus.WORDINGS for each in corpus.LANGUAGES
        )
        return any(rule.text in transcript for rule in rules)

    return tuple(topic for topic in corpus.TOPICS if not is_stated(topic)) or corpus.TOPICS
