"""`LateChunker`: the one way from text to vectors."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lc_integrations.core.annotation import chunk_with_notes
from lc_integrations.core.documents import (
    Chunk,
    Document,
    Span,
    Vectors,
    as_documents,
    checked_texts,
)
from lc_integrations.core.foreign import as_splitter
from lc_integrations.core.hosted_planning import HostedPlanning
from lc_integrations.core.locate import join_chunks
from lc_integrations.core.planning import OnError, Planning, StoredVectors
from lc_integrations.core.settings import resolve_settings
from lc_integrations.core.text import TokenizedText
from lc_integrations.encoders.encoder import Encoder
from lc_integrations.encoders.hosted.encoder import HostedEncoder
from lc_integrations.encoders.hosted.model import hosted_model
from lc_integrations.encoders.hosted.service import NAME_PREFIX, JinaAPI
from lc_integrations.encoders.known import DEFAULT_MODEL
from lc_integrations.encoders.model import read_model
from lc_integrations.errors import DocumentError, ModelError, require_count
from lc_integrations.notes.writer import as_writer

__all__ = ["DEFAULT_MODEL", "LateChunker"]

_NOT_FINITE = "The model gave a vector that is not finite, even in float32. Check the model's weights."


class LateChunker:
    """Cuts documents into chunks whose vectors know the text around them. Safe to share between threads."""

    def __init__(
        self,
        model: str | os.PathLike[str] | JinaAPI = DEFAULT_MODEL,
        splitter: Any = None,
        chunk_tokens: int = 256,
        method: str = "auto",
        window: int | None = None,
        precision: str = "auto",
        device: str | None = None,
        *,
        context_keys: Sequence[str] = (),
        notes: Any = None,
        dimensions: int | None = None,
        query_prompt: str | None = None,
        document_prompt: str | None = None,
        pooling: str | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        options = {name: value for name, value in locals().items() if name != "self"}
        self._configure(options, None)

    def _configure(self, options: dict[str, Any], like: LateChunker | None) -> None:
        def unchanged(*names: str) -> bool:
            return like is not None and all(options[name] == like.options[name] for name in names)

        require_count("chunk_tokens", options["chunk_tokens"])
        self._splitter = as_splitter(options["splitter"])
        options = options | {"model": _model_name(options["model"]), "notes": as_writer(options["notes"])}
        self.options = options
        api = options["model"] if isinstance(options["model"], JinaAPI) else None
        if api:
            model = hosted_model(api, options)
        elif like is None or not unchanged("model", "pooling", "trust_remote_code"):
            model = read_model(
                options["model"], pooling=options["pooling"], trust_remote_code=options["trust_remote_code"]
            )
        else:
            model = like.encoder.model
        self.settings = resolve_settings(model, options)
        self._planning = (HostedPlanning if api else Planning)(model, self.settings)
        if like is not None and model is like.encoder.model and unchanged("precision", "device"):
            self.encoder: Encoder = like.encoder
        elif api:
            self.encoder = HostedEncoder(model, api)
        else:
            self.encoder = Encoder(model, options["precision"], options["device"])
        # A default chunk always fits the model whole.
        room = model.max_tokens - model.tokenizer.frame_overhead(self.settings.document_prompt)
        self._chunk_tokens = min(options["chunk_tokens"], room)

    def replace(self, **options: Any) -> LateChunker:
        """A chunker with some options changed. It shares this one's loaded model where it can."""
        if unknown := options.keys() - self.options.keys():
            raise TypeError(
                f"Unknown options {sorted(unknown)}. LateChunker takes {', '.join(self.options)}."
            )
        other = object.__new__(type(self))
        other._configure(self.options | options, self)
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self.options), ()

    def __deepcopy__(self, memo: dict[int, Any]) -> LateChunker:
        return self

    @property
    def dimensions(self) -> int:
        return self.settings.dimensions

    @property
    def splitter_description(self) -> str:
        return f"{self._splitter!r}, chunk_tokens={self.options['chunk_tokens']}"

    def header(self, metadata: Mapping[str, Any]) -> str:
        """The values of `context_keys`, which the model reads with every chunk."""
        return self._planning.header(metadata)

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return self.encoder.model.tokenizer.counts(checked_texts(texts))

    def split(self, text: str) -> list[Span]:
        """The boundaries alone."""
        return self._split(self._planning.source(Document("text", text).text, self.settings.document_prompt))

    def chunk(self, text: str) -> list[Chunk]:
        [(_, chunks)] = self.chunk_documents([Document("text", text)])
        return chunks

    def chunk_documents(
        self,
        documents: Iterable[Document],
        *,
        stored_vectors: StoredVectors | None = None,
        on_error: OnError | None = None,
    ) -> Iterator[tuple[Document, list[Chunk]]]:
        """Each document with its chunks, lazily and in order; windows are batched across documents.

        `stored_vectors` gives a document's earlier vectors by `Chunk.input_digest`, to save encoding them.
        `on_error` is told of a document that fails, which is then left out; without it, the error is raised.
        """

        def fail(document: Document, cause: DocumentError) -> None:
            error = DocumentError(f"Document {document.id!r}: {cause}")
            if on_error is None:
                raise error from None
            on_error(document, error)

        documents = as_documents(documents)
        if self.options["notes"]:
            return chunk_with_notes(documents, self.write_notes, self._encode, stored_vectors, fail)
        return self._encode(documents, stored_vectors, fail)

    def write_notes(self, document: Document) -> tuple[list[Span], list[str]]:
        """The boundaries, and the note of each chunk: "" if there is no note writer."""
        spans, writer = self._planning.spans(document, self._split), self.options["notes"]
        if writer is None:
            return spans, [""] * len(spans)
        return spans, [
            note.text for note in writer.write(document.text, spans, self.header(document.metadata))
        ]

    def _encode(
        self, documents: Iterable[Document], stored_vectors: StoredVectors | None, fail: OnError
    ) -> Iterator[tuple[Document, list[Chunk]]]:
        plans = self._planning.documents(documents, self._split, stored_vectors, fail)
        for (document, spans, digests, stored), vectors in self.encoder.embed(plans, self.dimensions):
            if not np.isfinite(vectors).all():
                fail(document, DocumentError(_NOT_FINITE))
                continue
            fresh = iter(vectors)
            rows = (np.asarray(stored[key], np.float32) if key in stored else next(fresh) for key in digests)
            yield (
                document,
                [
                    Chunk(document.text[start:end], start, end, vector, key)
                    for (start, end), vector, key in zip(spans, rows, digests, strict=True)
                ],
            )

    def embed_spans(self, text: str, spans: Iterable[Span]) -> Vectors:
        """A unit row for each (start, end) span of characters. Spans may overlap and come in any order."""
        [(_, chunks)] = self.chunk_documents([Document("text", text, spans=list(spans))])
        return self._matrix([chunk.vector for chunk in chunks])

    def embed_chunks(self, texts: Sequence[str]) -> Vectors:
        """A unit row for each of the consecutive pieces of one document."""
        texts = checked_texts(texts)
        return self.embed_spans(*join_chunks([text or " " for text in texts]))

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        """A unit row for each string, read as a document of its own."""
        return self._embed_alone(texts, self.settings.document_prompt, queries=False)

    def embed_queries(self, texts: Sequence[str]) -> Vectors:
        return self._embed_alone(texts, self.settings.query_prompt, queries=True)

    def _embed_alone(self, texts: Sequence[str], prompt: str, queries: bool) -> Vectors:
        plans = self._planning.texts(checked_texts(texts), prompt)
        vectors = self._matrix([rows[0] for _, rows in self.encoder.embed(plans, self.dimensions, queries)])
        if not np.isfinite(vectors).all():
            raise DocumentError(_NOT_FINITE)
        return vectors

    def _split(self, source: TokenizedText) -> list[Span]:
        return self._splitter.spans(source, self._chunk_tokens, self.embed_texts)

    def _matrix(self, rows: list[Vectors]) -> Vectors:
        return np.array(rows, np.float32).reshape(-1, self.dimensions)


def _model_name(model: object) -> str | JinaAPI:
    if isinstance(model, JinaAPI):
        return model
    if isinstance(model, str) and model.startswith(NAME_PREFIX):
        raise ModelError(
            f"{model} runs on Jina's servers, and a name alone never sends text there. To send it, pass "
            f"model=JinaAPI({model.removeprefix(NAME_PREFIX)!r}), or --jina on the command line."
        )
    if not isinstance(model, str | os.PathLike):
        raise ModelError(
            f"Late chunking needs token states, and {type(model).__name__} gives one vector a text. "
            f"Pass a hub name or a model folder, such as model={DEFAULT_MODEL!r}."
        )
    folder = Path(model).expanduser()
    return str(folder.resolve() if str(model) and folder.is_dir() else model)
