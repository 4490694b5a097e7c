"""Text to token ids and character offsets: never truncated, never padded, markers read as content."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

import numpy as np
import tokenizers
from numpy.typing import NDArray

from lc_integrations.batches import batches
from lc_integrations.digests import digest
from lc_integrations.errors import ModelError
from lc_integrations.strings import encodable

# The tokenizer keeps some hundred bytes for each character, so long texts go through in blocks.
_BLOCK_CHARACTERS = 8192
_BLOCKS_AT_ONCE = 64
_TEXTS_AT_ONCE = 256
_LAST_WORD_END = re.compile(r"(?s).*\S(?= \S)")


class Tokenizer:
    def __init__(self, folder: Path, *, lower_case: bool = False) -> None:
        self._backend = backend = _load(folder)
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True
        if lower_case:
            steps = [tokenizers.normalizers.Lowercase(), backend.normalizer]
            backend.normalizer = tokenizers.normalizers.Sequence([step for step in steps if step])
        sample = backend.encode("The Cité of 1,000 İsles: Привет, 你好!\n\tdef __init__(self)")
        content = np.flatnonzero(np.logical_not(sample.special_tokens_mask))
        self.opening: list[int] = sample.ids[: content[0]]
        self.closing: list[int] = sample.ids[content[-1] + 1 :]
        self.prompt_tokens = lru_cache(64)(
            lambda prompt: len(backend.encode(encodable(prompt), add_special_tokens=False))
        )
        self.fingerprint = digest(sample.ids, backend.get_vocab_size(with_added_tokens=False))

    def ids(self, texts: Sequence[str]) -> Iterator[list[int]]:
        """Each text's tokens, without special tokens."""
        for batch in batches(map(encodable, texts), _TEXTS_AT_ONCE):
            short = [text if len(text) <= _BLOCK_CHARACTERS else "" for text in batch]
            encodings = self._backend.encode_batch_fast(short, add_special_tokens=False)
            for text, encoding in zip(batch, encodings, strict=True):
                yield (
                    encoding.ids
                    if len(text) <= _BLOCK_CHARACTERS
                    else self.with_offsets([text])[0][0].tolist()
                )

    def counts(self, texts: Sequence[str]) -> list[int]:
        return [len(ids) for ids in self.ids(texts)]

    def frame_overhead(self, prompt: str) -> int:
        """The most tokens that a text gains from its prompt and special tokens."""
        return len(self.opening) + self.prompt_tokens(prompt) + len(self.closing)

    def with_offsets(self, texts: Sequence[str]) -> list[tuple[NDArray[np.int32], NDArray[np.int32]]]:
        """For each text, of any length, its ids and a (start, end) row of characters for each."""
        parts: list[list[tuple[NDArray[np.int32], NDArray[np.int32]]]] = [[] for _ in texts]
        blocks = ((owner, *block) for owner, text in enumerate(texts) for block in _blocks(encodable(text)))
        for batch in batches(blocks, _BLOCKS_AT_ONCE):
            encodings = self._backend.encode_batch([block for *_, block in batch], add_special_tokens=False)
            for (owner, start, _), encoding in zip(batch, encodings, strict=True):
                flat = np.fromiter(chain.from_iterable(encoding.offsets), np.int32, 2 * len(encoding))
                parts[owner].append((np.array(encoding.ids, np.int32), flat.reshape(-1, 2) + start))
        return [
            own[0]
            if len(own) == 1
            else (np.concatenate([ids for ids, _ in own]), np.concatenate([at for _, at in own]))
            for own in parts
        ]


def _blocks(text: str) -> Iterator[tuple[int, str]]:
    """Blocks that end before a lone space, where no token crosses."""
    start = 0
    while start < max(len(text), 1):
        end = start + _BLOCK_CHARACTERS
        if end < len(text) and (word := _LAST_WORD_END.match(text, start, end)):
            end = word.end()
        yield start, text[start:end]
        start = end


def _load(folder: Path) -> tokenizers.Tokenizer:
    try:
        if (folder / "tokenizer.json").exists():
            return tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        # Given no vocabulary at all, transformers makes up an empty one.
        if not [*folder.glob("vocab.*"), *folder.glob("*.model")]:
            raise FileNotFoundError("tokenizer.json is missing")
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(folder, trust_remote_code=False).backend_tokenizer
    except Exception as error:  # tokenizers raises the bare class
        raise ModelError(
            f"No tokenizer could be read in {folder} ({error}). Copy the model again."
        ) from error
