"""`LateChunker`: the one way from text to vectors."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import starmap, zip_longest
from typing import Any, NamedTuple

import numpy as np

from lc_integrations.documents import (
    MAX_DOCUMENT_CHARACTERS,
    Chunk,
    Document,
    OnFailedDocument,
    Span,
    Vectors,
    as_documents,
    checked_spans,
    checked_texts,
)
from lc_integrations.encoders import Encoded, Encoder
from lc_integrations.encoders.jina.service import JinaAPI
from lc_integrations.encoders.local.known import DEFAULT_MODEL
from lc_integrations.errors import DocumentError, LateChunkingError
from lc_integrations.language import LanguageTally
from lc_integrations.notes.annotation import annotate
from lc_integrations.notes.structure import structure_notes
from lc_integrations.planning.methods import makes_parts
from lc_integrations.planning.plans import Plan
from lc_integrations.scoring.keywords import Keywords
from lc_integrations.scoring.parts import QueryVectors, pack
from lc_integrations.settings import Options, open_encoder, resolve_settings, smallest_window
from lc_integrations.splitting.locate import join_chunks
from lc_integrations.splitting.third_party import as_splitter
from lc_integrations.support.digests import ordered
from lc_integrations.support.streams import batches
from lc_integrations.tokens import TokenizedText, tokenize_together

StoredVectors = Callable[[Document], Mapping[str, Any]]

# Enough to keep the tokenizer's threads busy.
_TEXTS_AT_ONCE = 64
_CHARACTERS_AT_ONCE = 200_000


class _Planned(NamedTuple):
    """A document that waits for its vectors."""

    document: Document
    spans: list[Span]
    notes: list[str]
    digests: list[str]
    stored: Mapping[str, Any]

    def chunks(self, encoded: Encoded) -> list[Chunk]:
        fresh = zip_longest(encoded.vectors, starmap(pack, encoded.parts), fillvalue="")
        chunks = []
        for (start, end), key, note in zip(self.spans, self.digests, self.notes, strict=True):
            found = self.stored[key] if key in self.stored else next(fresh)
            vector, parts = found if isinstance(found, tuple) else (found, "")
            text = self.document.text[start:end]
            chunks.append(Chunk(text, start, end, np.asarray(vector, np.float32), key, note, parts))
        return chunks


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
        options = Options(
            model=model,  # type: ignore[arg-type]
            splitter=splitter,
            chunk_tokens=chunk_tokens,
            method=method,
            window=window,
            precision=precision,
            device=device,
            context_keys=context_keys,
            notes=notes,
            dimensions=dimensions,
            query_prompt=query_prompt,
            document_prompt=document_prompt,
            pooling=pooling,
            trust_remote_code=trust_remote_code,
        )
        self._configure(options)

    def _configure(self, options: Options, *like: Any) -> None:
        self.options: Options = options
        self._splitter = as_splitter(options.splitter)
        self.encoder: Encoder = open_encoder(options, *like)
        model = self.encoder.model
        self.settings = resolve_settings(model, options)
        # A default chunk always fits the model whole.
        room = model.max_tokens - model.tokenizer.frame_overhead(self.settings.document_prompt)
        self._chunk_tokens = min(options.chunk_tokens, room)

    def replace(self, **options: Any) -> LateChunker:
        """A chunker with some options changed. It shares this one's loaded model where it can."""
        if unknown := options.keys() - vars(self.options).keys():
            raise TypeError(
                f"Unknown options {sorted(unknown)}. LateChunker takes {', '.join(vars(self.options))}."
            )
        other = object.__new__(type(self))
        other._configure(dataclasses.replace(self.options, **options), self.options, self.encoder)
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self.options.to_dict()), ()

    def __deepcopy__(self, memo: dict[int, Any]) -> LateChunker:
        return self

    @property
    def dimensions(self) -> int:
        return self.settings.dimensions

    @property
    def splitter_description(self) -> str:
        return f"{self._splitter!r}, chunk_tokens={self.options.chunk_tokens}"

    def header(self, metadata: Mapping[str, Any]) -> str:
        """The values of `context_keys`, which the model reads with every chunk."""
        values = (ordered(metadata.get(key)) for key in self.settings.context_keys)
        return "".join(f"{value}\n" for value in values if value is not None and str(value).strip())

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return self.encoder.model.tokenizer.counts(checked_texts(texts))

    def split(self, text: str) -> list[Span]:
        """The boundaries alone."""
        return self._split(self._source(Document("text", text).text, self.settings.document_prompt))

    def chunk(self, text: str) -> list[Chunk]:
        [(_, chunks)] = self.chunk_documents([Document("text", text)])
        return chunks

    def chunk_documents(
        self,
        documents: Iterable[Document],
        *,
        stored_vectors: StoredVectors | None = None,
        on_error: OnFailedDocument | None = None,
    ) -> Iterator[tuple[Document, list[Chunk]]]:
        """Each document with its chunks, lazily and in order; windows are batched across documents.

        `stored_vectors` gives a document's earlier vectors by `Chunk.input_digest`, to save encoding them:
        each alone, or as a pair with the chunk's parts.
        `on_error` is told of a document that fails, which is then left out; without it, the error is raised.
        """
        return self._split_plan_encode(as_documents(documents), stored_vectors, on_error)

    def _split_plan_encode(
        self,
        documents: Iterable[Document],
        stored_vectors: StoredVectors | None,
        on_error: OnFailedDocument | None,
    ) -> Iterator[tuple[Document, list[Chunk]]]:
        def plans() -> Iterator[tuple[_Planned, Plan]]:
            for document, source in self._tokenized(documents, on_error):
                try:
                    spans = self._spans(document, source)
                    notes, plan = self._plan(document, source, spans)
                except DocumentError as error:
                    _fail(document, error, on_error)
                    continue
                digests = plan.input_digests(self.settings.digest)
                if stored := stored_vectors(document) if stored_vectors and spans else {}:
                    plan = plan.only([chunk for chunk, key in enumerate(digests) if key not in stored])
                yield _Planned(document, spans, notes, digests, stored), plan

        for planned, encoded in self.encoder.encode(plans(), self.dimensions):
            if isinstance(encoded, DocumentError):
                _fail(planned.document, encoded, on_error)
            else:
                yield planned.document, planned.chunks(encoded)

    def keywords(self, document: Document, spans: Sequence[Span], notes: Sequence[str] = ()) -> Keywords:
        """The chunks' BM25 vectors, with the terms that this method lets them borrow."""
        header = self.header(document.metadata) if self.settings.lends_context else None
        notes = notes or structure_notes(document.text, spans, self.settings.method)
        return Keywords(document.text, spans, notes, header)

    def plan(self, document: Document) -> tuple[list[Span], list[str], Plan]:
        """Without encoding: the boundaries, each chunk's note ("" if it has none), and the plan."""
        source = self._source(document.text, self._prompt(document))
        spans = self._spans(document, source)
        return spans, *self._plan(document, source, spans)

    def plan_texts(self, texts: Sequence[str], prompt: str, with_tokens: bool = False) -> Iterator[Plan]:
        """A plan of one chunk for each text."""
        for run in batches((self._source(text, prompt) for text in texts), _TEXTS_AT_ONCE, _share):
            tokenize_together(run)
            yield from (self.encoder.plan_alone(source, with_tokens) for source in run)

    def embed_spans(self, text: str, spans: Iterable[Span]) -> Vectors:
        """A row for each (start, end) span of characters. Spans may overlap and come in any order."""
        [(_, chunks)] = self.chunk_documents([Document("text", text, spans=list(spans))])
        return self._matrix([chunk.vector for chunk in chunks])

    def embed_chunks(self, texts: Sequence[str]) -> Vectors:
        """A row for each of the consecutive pieces of one document."""
        texts = checked_texts(texts)
        return self.embed_spans(*join_chunks([text or " " for text in texts]))

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        """A row for each string, read as a document of its own."""
        return self._matrix([each.vectors[0] for each in self._encode_alone(texts, queries=False)])

    def embed_queries(self, texts: Sequence[str]) -> Vectors:
        return self._matrix([each.vectors[0] for each in self._encode_alone(texts, queries=True)])

    def read_queries(self, texts: Sequence[str]) -> list[QueryVectors]:
        """Each query's vector and, from the same pass, the vectors of its tokens, to match with chunks' parts."""
        found = []
        for vectors, parts in self._encode_alone(texts, True, makes_parts(self.settings.method)):
            tokens = parts[0][0] if parts else vectors[:0]
            found.append(QueryVectors(vectors[0], tokens / np.linalg.norm(tokens, axis=1, keepdims=True)))
        return found

    def _encode_alone(
        self, texts: Sequence[str], queries: bool, with_tokens: bool = False
    ) -> Iterator[Encoded]:
        prompt = self.settings.query_prompt if queries else self.settings.document_prompt
        jobs = enumerate(self.plan_texts(checked_texts(texts), prompt, with_tokens))
        for _, encoded in self.encoder.encode(jobs, self.dimensions, queries):
            if isinstance(encoded, DocumentError):
                raise encoded
            yield encoded

    def _tokenized(
        self, documents: Iterable[Document], on_error: OnFailedDocument | None
    ) -> Iterator[tuple[Document, TokenizedText]]:
        def sources() -> Iterator[tuple[Document, TokenizedText]]:
            for document in documents:
                if not isinstance(document, Document):
                    raise LateChunkingError(
                        f"Expected an lc_integrations.Document, not {type(document).__module__}."
                        f"{type(document).__name__}. Wrap each text: Document(id=..., text=...)."
                    )
                try:
                    yield document, self._source(document.text, self._prompt(document))
                except DocumentError as error:
                    _fail(document, error, on_error)

        languages = LanguageTally(self.encoder.model)
        for run in batches(sources(), _TEXTS_AT_ONCE, lambda entry: _share(entry[1])):
            # Given spans in a long text, a planner may need only their own tokens.
            tokenize_together([text for each, text in run if each.spans is None or len(each.spans) == 1])
            for document, source in run:
                languages.add(document.text)
                yield document, source
        languages.warn_unless_mostly_english()

    def _source(self, text: str, prompt: str) -> TokenizedText:
        if len(text) > MAX_DOCUMENT_CHARACTERS:
            raise DocumentError(
                f"The text has {len(text):,} characters; the limit is {MAX_DOCUMENT_CHARACTERS:,}. "
                "Divide it into several documents."
            )
        return TokenizedText(text, self.encoder.model.tokenizer, prompt)

    def _prompt(self, document: Document) -> str:
        settings, header = self.settings, self.header(document.metadata)
        prompt = settings.document_prompt + header
        if header and smallest_window(self.encoder.model, settings.method, prompt) > settings.window:
            raise DocumentError(
                f"The values of {', '.join(settings.context_keys)} leave too little of the window of "
                f"{settings.window} tokens. Shorten them, or choose other context_keys or a longer window."
            )
        return prompt

    def _spans(self, document: Document, source: TokenizedText) -> list[Span]:
        if document.spans is not None:
            return checked_spans(document.spans, len(document.text))
        # Boundaries do not depend on the header.
        plain = self.settings.document_prompt
        return self._split(source if source.prompt == plain else self._source(document.text, plain))

    def _plan(self, document: Document, source: TokenizedText, spans: list[Span]) -> tuple[list[str], Plan]:
        """Notes enter here alone: the encoder then reads a copy of the text in which each chunk begins with its own."""
        settings = self.settings
        if writer := self.options.notes:
            notes = [note.text for note in writer.write(document.text, spans, self.header(document.metadata))]
        else:
            notes = structure_notes(source.text, spans, settings.method)
        if writer or any(notes):
            text, spans = annotate(document.text, spans, notes)
            source = self._source(text, source.prompt)
        plan = self.encoder.plan(source, spans, settings.method, settings.window) if spans else Plan([], 0)
        return notes, plan

    def _split(self, source: TokenizedText) -> list[Span]:
        return self._splitter.spans(source, self._chunk_tokens, self.embed_texts)

    def _matrix(self, rows: list[Vectors]) -> Vectors:
        return np.array(rows, np.float32).reshape(-1, self.dimensions)


def _share(source: TokenizedText) -> float:
    return len(source.text) / _CHARACTERS_AT_ONCE


def _fail(document: Document, cause: DocumentError, on_error: OnFailedDocument | None) -> None:
    error = DocumentError(f"Document {document.id!r}: {cause}")
    if on_error is None:
        raise error from None
    on_error(document, error)
