"""From the best chunks by vector and by keywords to one ranking: rescored by their parts, then fused."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lc_integrations.documents import Vectors
from lc_integrations.scoring.parts import best_matches, own_parts

CANDIDATES = 100
"""How many chunks each ranking puts forward."""
_PREVIOUS_DISCOUNT = 0.05
_USUAL_PARTS = 30
_USUAL_SPREAD = 0.05

Scored: TypeAlias = list[tuple[Any, float]]
"""Items with their scores, the best first."""


@dataclass(frozen=True)
class Weights:
    """What counts beside a chunk's parts, which have the weight 1. Each model has its own."""

    cosine: float = 0.6
    """For chunks of the usual size."""
    keywords: float = 0.6


class Candidate(NamedTuple):
    parts: str
    """Empty if it has none."""
    document: Hashable
    position: int


@dataclass(frozen=True)
class Rescoring:
    tokens: Vectors
    """The query's."""
    weights: Weights
    in_context: bool
    """Whether a token may match in the chunk before."""
    read: Callable[[list[Any]], Mapping[Any, Candidate]]
    by_cosine: bool = True
    """Whether the scores by vector are cosines. Others may be of any size."""


def rank(
    by_vector: Scored,
    by_keywords: Scored | None,
    rescoring: Rescoring | None = None,
    candidates: int = CANDIDATES,
    by_rank: bool = False,
) -> Scored:
    """`by_keywords` is None for a search by meaning alone. What lies past `candidates` follows the rest."""
    heads, weight = [candidates, candidates], 1.0
    if rescoring and len(rescoring.tokens) and by_vector:
        chosen = [item for item, _ in by_vector[: candidates // 2] + (by_keywords or [])[: candidates // 4]]
        found = rescoring.read(list(dict.fromkeys(chosen)))
        if any(candidate.parts for candidate in found.values()):
            best = _rescored(
                {item: found[item] for item in chosen if item in found}, by_vector[:candidates], rescoring
            )
            by_vector = _followed(best, by_vector)
            heads[0], weight = len(best), rescoring.weights.keywords
    if by_keywords is None:
        return by_vector
    if by_rank:
        return fuse_by_rank([by_vector[:candidates], by_keywords[:candidates]])
    return fuse([by_vector, by_keywords], heads, [1.0, weight])


def _rescored(found: Mapping[Any, Candidate], by_vector: Scored, rescoring: Rescoring) -> Scored:
    known = dict(by_vector)
    # A chunk that only its keywords put forward is no closer than the last by vector.
    cosines = np.array([known.get(item, by_vector[-1][1]) for item in found])
    has_parts = np.array([bool(candidate.parts) for candidate in found.values()])
    parted = [candidate for candidate in found.values() if candidate.parts]
    matches = best_matches([candidate.parts for candidate in parted], rescoring.tokens)
    if rescoring.in_context:
        rows = {(each.document, each.position): row for row, each in enumerate(parted)}
        before = [rows.get((each.document, each.position - 1), row) for row, each in enumerate(parted)]
        matches = np.maximum(matches, matches[before] - _PREVIOUS_DISCOUNT)
    scores = np.zeros(len(found))
    scores[has_parts] = matches.mean(1)
    if not rescoring.by_cosine:  # Given the parts' mean and spread, they cannot swamp those.
        standard = (cosines - cosines.mean()) / (cosines.std() or 1)
        cosines = scores[has_parts].mean() + standard * (scores[has_parts].std() or _USUAL_SPREAD)
    if not has_parts.all():
        # A chunk from before parts gets the score that stands as high among theirs as its cosine does.
        theirs, their_cosines = scores[has_parts], cosines[has_parts]
        scale = theirs.std() / their_cosines.std() if len(theirs) > 4 and their_cosines.std() > 1e-6 else 1.0
        scores[~has_parts] = theirs.mean() + scale * (cosines[~has_parts] - their_cosines.mean())
    # The smaller the chunks, the more of each its one vector can say.
    weight = (
        rescoring.weights.cosine * (_USUAL_PARTS / np.mean([own_parts(each.parts) for each in parted])) ** 0.5
    )
    return _ranked(dict(zip(found, ((scores + weight * cosines) / (1 + weight)).tolist(), strict=True)))


def fuse(rankings: Sequence[Scored], heads: Sequence[int], weights: Sequence[float]) -> Scored:
    """Distribution-based score fusion (DBSF), as Qdrant has it: the weighted sum of rescaled scores.

    Only the head of each ranking is fused. Items that are in no head follow them all.
    """
    fused: dict[Any, float] = defaultdict(float)
    rest: dict[Any, float] = {}
    for ranking, head, weight in zip(rankings, heads, weights, strict=True):
        if not ranking:
            continue
        scores = np.array([score for _, score in ranking])
        best = scores[:head]
        # Three standard deviations either side of the mean become 0 and 1.
        spread = 6 * best.std(ddof=1) if best.min() < best.max() else np.inf
        for place, scaled in enumerate((weight * ((scores - best.mean()) / spread + 0.5)).tolist()):
            item = ranking[place][0]
            if place < head:
                fused[item] += scaled
            else:
                rest[item] = max(scaled, rest.get(item, scaled))
    return _followed(_ranked(fused), _ranked(rest))


def fuse_by_rank(rankings: Sequence[Scored]) -> Scored:
    """Reciprocal rank fusion (RRF), with Qdrant's constant."""
    fused: dict[Any, float] = defaultdict(float)
    for ranking in rankings:
        for place, (item, _) in enumerate(ranking):
            fused[item] += 1 / (place + 2)
    return _ranked(fused)


def _followed(best: Scored, others: Scored) -> Scored:
    """`best`, then the others that it lacks, with their scores lowered to begin where it ends."""
    placed = dict(best)
    rest = [entry for entry in others if entry[0] not in placed]
    drop = max(rest[0][1] - best[-1][1], 0) if rest and best else 0
    return best + [(item, min(score - drop, best[-1][1]) if best else score) for item, score in rest]


def _ranked(scores: dict[Any, float]) -> Scored:
    return sorted(scores.items(), key=lambda entry: -entry[1])
