"""The ways of embedding a corpus that an evaluation compares."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from lc_integrations.chunker import LateChunker
from lc_integrations.errors import ModelError
from lc_integrations.evaluation.datasets import EvaluationError
from lc_integrations.evaluation.ranking import check_fusion
from lc_integrations.planning.methods import METHODS
from lc_integrations.splitters import FixedTokens, Semantic, Sentences

BASELINE, OVERLAP, WHOLE, DEFAULT = "isolated", "overlap", "whole", "default"
ONE_VECTOR, SEARCH, HEADER = "default, one vector", "default + dbsf", "header + BM25"
PRESENT = "your setup"
HEADER_KEY, HEADER_CHARACTERS = "document's opening", 200
ALL_METHODS = tuple(dict.fromkeys([BASELINE, OVERLAP, WHOLE, "header", *METHODS, DEFAULT]))
BOUNDARIES = ("default", "fixed", "sentences", "semantic")
CHUNK_TOKENS = (64, 256)


@dataclass(frozen=True)
class Arm:
    """A name, and what to pass to `chunker.replace`."""

    name: str
    options: Mapping[str, Any] = field(default_factory=dict, compare=False)
    group: str = ""
    """Gains are measured within a group: against its arm named "isolated", or else its first."""
    fusion: str | None = None
    """"rrf" or "dbsf" fuses the ranking with BM25's."""
    whole_documents: bool = False
    """One vector a document, read in the longest window the model takes."""
    rescore: bool | None = None
    """Whether the best chunks are matched again by their parts, as a search does. By default, all but "isolated"."""
    header: bool = False
    """Isolated chunks, each with the document's opening in front, for its vector and its keywords alike."""
    reranker: str | None = None
    """A cross-encoder that orders the best 20 again."""
    is_present: bool = False
    """The user's present setup, from `your_setup`. Every other arm's gain is measured against it."""

    @property
    def rescores(self) -> bool:
        return self.name != BASELINE if self.rescore is None else self.rescore

    @property
    def label(self) -> str:
        return f"{self.name} ({self.group})" if self.group else self.name

    def configure(self, chunker: LateChunker) -> LateChunker:
        check_fusion(self.fusion)
        chunker = chunker.replace(**self.options)
        if self.whole_documents:
            return chunker.replace(method="isolated", window=chunker.encoder.model.max_tokens, notes=None)
        if self.is_present:
            return chunker.replace(window=chunker.options.window or chunker.encoder.model.max_tokens)
        if self.header:
            model, keys = chunker.encoder.model, [*chunker.settings.context_keys, HEADER_KEY]
            window = max(model.max_tokens, min(model.max_positions, 512))
            return chunker.replace(method="isolated", window=window, context_keys=keys, notes=None)
        return chunker


def your_setup(model: Any = None, splitter: Any = None, *, fusion: str | None = None, **options: Any) -> Arm:
    """A baseline: each chunk is embedded alone, cut short where the model stops reading, and found by its vector.

    Without a model or a splitter, the chunker's is taken. `fusion` adds BM25, and `options` are `LateChunker`'s.
    """
    plain: dict[str, Any] = {"method": "isolated", "window": None, "context_keys": (), "notes": None}
    if model is not None:
        # These were chosen for another model.
        plain |= {"model": model} | dict.fromkeys(
            ["dimensions", "pooling", "query_prompt", "document_prompt"]
        )
    if splitter is not None:
        plain["splitter"] = splitter
    return Arm(PRESENT, plain | options, fusion=fusion, rescore=False, is_present=True)


def methods_of(chunker: LateChunker) -> list[str]:
    """For `standard_arms`: all the methods but those that the chunker's model refuses."""
    served = []
    for name in ALL_METHODS:
        with suppress(ModelError):
            if name in METHODS:
                chunker.replace(method=name, window=None)
            served.append(name)
    return served


def standard_arms(
    methods: Sequence[str] | None = None,
    chunk_tokens: Sequence[int] = CHUNK_TOKENS,
    boundaries: Sequence[str] = ("default",),
    windows: Sequence[int] = (),
    fusions: Sequence[str] = (),
    notes: Any = None,
    reranker: str | None = None,
) -> list[Arm]:
    """A group for each kind of boundary and size. Each has isolated chunks; the other options add arms."""
    names = [DEFAULT if name == "auto" else name for name in methods or ALL_METHODS]
    _check("method", names, ALL_METHODS)
    _check("kind of boundary", boundaries, BOUNDARIES)
    arms = []
    for group, options in _groups(boundaries, chunk_tokens):
        for name in [BASELINE, *names]:
            for arm in _arms(name, group, options, windows, notes):
                # The default is also run as `search` runs it.
                ways = () if arm.header else [*fusions, "dbsf"] if arm.name == DEFAULT else fusions
                for each in (arm, *(replace(arm, name=f"{arm.name} + {way}", fusion=way) for way in ways)):
                    arms.append(each)
                    if reranker and each.name in (HEADER, SEARCH):
                        arms.append(replace(each, name=f"{each.name} + reranker", reranker=reranker))
    return list(dict.fromkeys(arms))


def _groups(boundaries: Sequence[str], sizes: Sequence[int]) -> Iterator[tuple[str, dict[str, Any]]]:
    for kind in boundaries:
        if kind == "default":
            yield from ((f"{size} tokens", {"chunk_tokens": size}) for size in sizes)
        elif kind == "fixed":
            yield from ((f"fixed {size} tokens", {"splitter": FixedTokens(size)}) for size in sizes)
        elif kind == "semantic":
            yield from ((f"semantic {n} tokens", {"splitter": Semantic(), "chunk_tokens": n}) for n in sizes)
        else:
            yield kind, {"splitter": Sentences()}


def _arms(
    name: str, group: str, options: dict[str, Any], windows: Sequence[int], notes: Any
) -> Iterator[Arm]:
    if name == WHOLE:
        yield Arm(name, {}, group, whole_documents=True, rescore=False)
    elif name == "header":
        yield Arm(HEADER, options, group, "dbsf", rescore=False, header=True)
    elif name == OVERLAP:
        if size := options.get("chunk_tokens") or getattr(options["splitter"], "tokens", None):
            yield Arm(
                name,
                {"method": "isolated", "splitter": FixedTokens(size, overlap=size // 5)},
                group,
                rescore=False,
            )
    else:
        options = options | {"method": "auto" if name == DEFAULT else name}
        if name == DEFAULT:
            yield Arm(ONE_VECTOR, options, group, rescore=False)
        yield Arm(name, options, group, rescore=name != BASELINE)
        if notes is not None:
            yield Arm(f"{name} + notes", options | {"notes": notes}, group, rescore=name != BASELINE)
        if name != BASELINE:
            yield from (Arm(f"{name}, window {size}", options | {"window": size}, group) for size in windows)


def _check(what: str, names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise EvaluationError(f"There is no {what} named {name!r}. Use one of: {', '.join(known)}.")
