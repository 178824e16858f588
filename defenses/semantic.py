"""The semantic extractor: a trained head on a sentence encoder, which corrects `builtin`."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from compactor.defenses import encoder
from compactor.defenses.builtin import Builtin
from compactor.defenses.extraction import Scores
from compactor.defenses.linear import WEIGHTS, probability
from compactor.defenses.sentences import Sentence

Head = Mapping[str, Any]
"""Arrays by name. `training/train_semantic.py` has the same network, in torch."""


class Semantic:
    def __init__(self, head: Head | None = None, builtin: Builtin | None = None) -> None:
        encoder.load()  # a missing extra should fail now, not in the middle of a conversation
        self._head = head or _shipped()
        self._builtin = builtin or Builtin()

    def __call__(self, turns: Sequence[Sequence[Sentence]]) -> list[list[Scores]]:
        texts = list(dict.fromkeys(sentence.text for turn in turns for sentence in turn))
        vectors = dict(zip(texts, encoder.encode(texts), strict=True)) if texts else {}
        return [self.score(turn, [vectors[s.text] for s in turn]) if turn else [] for turn in turns]

    def score(self, turn: Sequence[Sentence], vectors: Sequence[Any]) -> list[Scores]:
        (by_meaning, by_wording, shift), outputs = self._head["mix"], self._forward(vectors)
        return [
            Scores(
                probability(float(by_meaning * rule + by_wording * wording.rule + shift)),
                probability(float(joins + wording.joins) / 2),
                probability(wording.amends),
            )
            for (rule, joins), wording in zip(outputs, self._builtin.logits(turn), strict=True)
        ]

    def _forward(self, vectors: Sequence[Any]) -> Any:
        """Each sentence alone, and then beside its neighbours and its whole turn."""
        import numpy as np

        head = self._head

        def layer(name: str, inputs: Any) -> Any:
            return inputs @ head[f"{name}.weight"].T + head[f"{name}.bias"]

        alone = layer("alone", (np.stack(vectors) - head["mean"]) / head["spread"]).clip(min=0)
        padded = np.pad(alone, ((1, 1), (0, 0)))
        whole = np.broadcast_to(alone.mean(axis=0), alone.shape)
        beside = layer("beside", np.hstack([padded[:-2], alone, padded[2:], whole])).clip(min=0)
        return layer("out", beside)


@cache
def _shipped() -> Head:
    import numpy as np

    with (WEIGHTS / "semantic.npz").open("rb") as file, np.load(file, allow_pickle=False) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}
