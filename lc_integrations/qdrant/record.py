"""What a collection remembers of how its vectors were made, and the chunker that follows from it."""

import dataclasses
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from lc_integrations import splitters
from lc_integrations.chunker import LateChunker
from lc_integrations.encoders.jina.service import NAME_PREFIX
from lc_integrations.errors import ModelError
from lc_integrations.qdrant.errors import StoreError
from lc_integrations.qdrant.points import storable
from lc_integrations.support.digests import digest

FORMAT = 2
STORAGES = ("float32", "float16", "int8", "binary")
INDEX_KINDS = ("keyword", "integer", "float", "bool", "datetime")

# The value with which each option leaves the choice to the record.
_UNSET = {
    "method": "auto",
    "window": None,
    "query_prompt": None,
    "document_prompt": None,
    "dimensions": None,
    "context_keys": (),
}
_SPLITTERS = {name: getattr(splitters, name) for name in splitters.__all__}
_REBUILD = "To change it, use another collection or rebuild this one (latechunk rebuild)."


@dataclass(frozen=True)
class Record:
    model: str
    pooling: str | None
    settings: dict[str, Any]
    chunk_tokens: int
    splitter: dict[str, Any] | None
    """One of our splitters, as its name and fields. None for the default one, and for third-party ones."""
    storage: str = "float32"
    indexed_keys: dict[str, str] = field(default_factory=dict)
    root: dict[str, str] | None = None
    weights: str | None = None
    """The fingerprint of the model's weights and tokenizer, which is all that format 1's covered."""
    revision: str | None = None
    """The model's commit on the hub."""
    similarity: str = "cosine"
    rebuilds: str | None = None
    """Until its switch, the name that this collection is to serve."""
    replaces: str | None = None
    aliases: list[str] = field(default_factory=list)
    """During the switch, the collection that this one replaces, and that one's aliases."""
    format: int = FORMAT

    @classmethod
    def of(cls, chunker: LateChunker) -> "Record":
        options, splitter, model = chunker.options, chunker.options.splitter, chunker.encoder.model
        described = (
            {"name": type(splitter).__name__, **dataclasses.asdict(splitter)} if is_ours(splitter) else None
        )
        return cls(
            model.name,
            options.pooling,
            _settings(chunker),
            int(options.chunk_tokens),
            described,
            weights=model.weights_fingerprint,
            revision=model.revision,
            similarity=model.similarity,
        )

    @classmethod
    def parse(cls, stored: Mapping[str, Any]) -> "Record":
        if stored.get("format") not in range(1, FORMAT + 1):
            raise StoreError(
                f"The collection has format {stored.get('format')}, and this version reads formats up to {FORMAT}. "
                "Upgrade lc-integrations."
            )
        names = (each.name for each in dataclasses.fields(cls))
        known = {name: stored[name] for name in names if stored.get(name) is not None}
        absent: dict[str, Any] = {
            "pooling": None,
            "splitter": None,
            "weights": stored["settings"]["fingerprint"],
        }
        return cls(**absent | known)

    @property
    def choices(self) -> tuple[Any, ...]:
        """What a later run may leave out, and get from here."""
        return self.model, self.pooling, self.chunk_tokens, self.splitter, self.indexed_keys

    def is_misleading_beside(self, newer: "Record") -> bool:
        """Whether later runs would lose or duplicate something if `newer` did not replace this."""
        return bool(newer.settings.get("notes")) > bool(self.settings.get("notes")) or self.root != newer.root

    def successor_name(self, name: str) -> str:
        return f"{name}-{digest(digest(self.settings))[:8]}"

    def succeeds(self, name: str, own_name: str) -> bool:
        """Whether its collection is a rebuild of `name`. In format 1, only its own name tells."""
        return self.rebuilds == name or (self.format == 1 and own_name == self.successor_name(name))

    def has_model_of(self, other: "Record") -> bool:
        if 1 in (self.format, other.format):
            return self.weights == other.weights
        return self.settings["fingerprint"] == other.settings["fingerprint"]

    def makes_same_vectors(self, other: "Record") -> bool:
        ignored = {"fingerprint": None}
        same_settings = self.settings | ignored == other.settings | ignored
        return self.has_model_of(other) and self.similarity == other.similarity and same_settings

    def options_under(self, options: Mapping[str, Any], *, keep_settings: bool = False) -> dict[str, Any]:
        """The recorded options with `options` laid over them. Nothing in a record can allow remote code."""
        fields = dict(self.splitter or {})
        if "chunk_tokens" in options and fields.get("name") != splitters.Semantic.__name__:
            fields = {}  # The recorded splitter would ignore that size, so it asks for the default one.
        recorded = {
            "model": self.model,
            "pooling": self.pooling,
            "chunk_tokens": self.chunk_tokens,
            "splitter": _SPLITTERS[fields.pop("name")](**fields) if fields else None,
            "context_keys": self.settings["context_keys"],
        }
        settings = {name: self.settings[name] for name in _UNSET} if keep_settings else {}
        return recorded | settings | dict(options)

    def load_chunker(self, options: Mapping[str, Any], *, keep_settings: bool = False) -> LateChunker:
        laid_over = self.options_under(options, keep_settings=keep_settings)
        if pinned := self._pinned(laid_over["model"]):
            with suppress(ModelError):  # If that revision is gone, another may hold the same model.
                return LateChunker(
                    **self.options_under({**options, "model": pinned}, keep_settings=keep_settings)
                )
        try:
            return LateChunker(**laid_over)
        except ModelError as error:
            if "model" in options or self.model.startswith(NAME_PREFIX):
                raise
            raise ModelError(
                f"{error} This is the collection's model; if it has moved, name its new place."
            ) from error

    def _pinned(self, model: object) -> str | None:
        """The recorded revision of `model`, if that is the recorded one."""
        return f"{self.model}@{self.revision}" if self.revision and model == self.model else None

    def settle(self, chunker: LateChunker) -> LateChunker:
        """`chunker`, with the recorded value for each option that it left open, and for its model's revision."""
        if not self.has_model_of(Record.of(chunker)) and (pinned := self._pinned(chunker.options.model)):
            with suppress(ModelError):
                chunker = chunker.replace(model=pinned)
        if not self.has_model_of(Record.of(chunker)):
            given = str(chunker.options.model)
            other = "its files have changed since" if given == self.model else f"{given} is a different one"
            raise StoreError(f"The collection was made with the model {self.model}, and {other}. {_REBUILD}")
        for name, unset in _UNSET.items():  # In turn, since the method sets the usual window.
            is_open = getattr(chunker.options, name) in (unset, [], None)
            if is_open and name in _differences(self.settings, _settings(chunker)):
                chunker = chunker.replace(**{name: self.settings[name]})
        self.require_same_vectors(Record.of(chunker))
        return chunker

    def require_notes(self, given: object) -> None:
        """Writing without the note writer would strip the notes from what is stored."""
        if self.settings.get("notes") and not given:
            raise StoreError(
                f"The collection's chunks have notes by {self.settings['notes']}. Give a note writer (notes=, or "
                "--notes), or rebuild the collection with notes=None (--notes none)."
            )

    def require_same_vectors(self, other: "Record") -> None:
        if not self.has_model_of(other):
            raise StoreError(
                f"The collection was made with the model {self.model}, not {other.model}. {_REBUILD}"
            )
        if self.similarity not in ("cosine", other.similarity):  # The cosine takes vectors of any length.
            raise StoreError(
                f"The collection compares vectors by {self.similarity}, and {other.model} asks for "
                f"{other.similarity}. {_REBUILD}"
            )
        for name in _differences(self.settings, other.settings):
            raise StoreError(
                f"The collection was made with {name}={self.settings.get(name)!r}, "
                f"not {other.settings[name]!r}. {_REBUILD}"
            )


def is_ours(splitter: object) -> bool:
    """Whether a name and plain fields describe it fully. A compiled pattern has flags besides."""
    return type(splitter) in _SPLITTERS.values() and all(
        isinstance(value, str | int | float) for value in vars(splitter).values()
    )


def _settings(chunker: LateChunker) -> dict[str, Any]:
    return storable(chunker.settings.to_dict())


def _differences(recorded: Mapping[str, Any], given: Mapping[str, Any]) -> list[str]:
    # A newer planner's vectors share the space of the old ones, and replace them as documents come by.
    # So do those with another writer's notes.
    may_change = ("planner_version", "notes", "fingerprint")  # The last is compared by `has_model_of`.
    return [name for name, value in given.items() if name not in may_change and recorded.get(name) != value]
