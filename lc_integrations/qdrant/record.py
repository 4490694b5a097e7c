"""What a collection remembers of how its vectors were made, and the chunker that follows from it."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lc_integrations import splitters
from lc_integrations.core.chunker import LateChunker
from lc_integrations.encoders.hosted.service import NAME_PREFIX
from lc_integrations.errors import ModelError
from lc_integrations.qdrant.errors import StoreError
from lc_integrations.qdrant.metadata import storable

FORMAT = 1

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
    """One of our splitters, as its name and fields. None for the default one, and for foreign ones."""
    storage: str = "float32"
    indexed_keys: dict[str, str] = field(default_factory=dict)
    replaces: str | None = None
    """The name that this collection is about to take over."""
    format: int = FORMAT

    @classmethod
    def of(cls, chunker: LateChunker) -> "Record":
        options, splitter = chunker.options, chunker.options["splitter"]
        described = (
            {"name": type(splitter).__name__, **dataclasses.asdict(splitter)} if is_ours(splitter) else None
        )
        return cls(
            str(options["model"]),
            options["pooling"],
            _settings(chunker),
            int(options["chunk_tokens"]),
            described,
        )

    @classmethod
    def parse(cls, stored: Mapping[str, Any]) -> "Record":
        if stored.get("format") != FORMAT:
            raise StoreError(
                f"The collection has format {stored.get('format')}, and this version reads format {FORMAT}. "
                "Upgrade lc-integrations."
            )
        return cls(**{each.name: stored.get(each.name) for each in dataclasses.fields(cls)})  # type: ignore[arg-type]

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

    def load_chunker(self, options: Mapping[str, Any]) -> LateChunker:
        try:
            return LateChunker(**self.options_under(options))
        except ModelError as error:
            if "model" in options or self.model.startswith(NAME_PREFIX):
                raise
            raise ModelError(
                f"{error} This is the collection's model; if it has moved, name its new place."
            ) from error

    def settle(self, chunker: LateChunker) -> LateChunker:
        """`chunker`, with the recorded value for each option that it left open."""
        if chunker.settings.fingerprint != self.settings["fingerprint"]:
            given = str(chunker.options["model"])
            other = "its files have changed since" if given == self.model else f"{given} is a different one"
            raise StoreError(f"The collection was made with the model {self.model}, and {other}. {_REBUILD}")
        left_open = {
            name: self.settings[name]
            for name in _differences(self.settings, _settings(chunker))
            if name in _UNSET and chunker.options[name] in (_UNSET[name], [], None)
        }
        chunker = chunker.replace(**left_open) if left_open else chunker
        self.require_settings(_settings(chunker))
        return chunker

    def require_notes(self, given: object) -> None:
        """Writing without the note writer would strip the notes from what is stored."""
        if self.settings.get("notes") and not given:
            raise StoreError(
                f"The collection's chunks have notes by {self.settings['notes']}. Give a note writer (notes=, or "
                "--notes), or rebuild the collection with notes=None (--notes none)."
            )

    def require_settings(self, settings: Mapping[str, Any]) -> None:
        for name in _differences(self.settings, settings):
            raise StoreError(
                f"The collection was made with {name}={self.settings.get(name)!r}, "
                f"not {settings[name]!r}. {_REBUILD}"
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
    may_change = ("planner_version", "notes")
    return [name for name, value in given.items() if name not in may_change and recorded.get(name) != value]
