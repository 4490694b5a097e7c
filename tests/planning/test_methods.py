"""Plans need no model run, so these cover many inputs quickly."""

import re
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lc_integrations.planning.methods import METHODS, Windowing, planner_version
from lc_integrations.support.digests import digest
from lc_integrations.tokens import TokenizedText
from tests.prose import paragraphs, sentences
from tests.splitting.test_boundaries import texts

IN_CONTEXT = [method for method in METHODS if method != "isolated"]


def plan(chunker, method, text, spans, window):
    source = TokenizedText(text, chunker.encoder.model.tokenizer, chunker.settings.document_prompt)
    return METHODS[method](source, spans, Windowing(window))


@pytest.mark.parametrize("method", METHODS)
@given(text=texts.filter(bool), window=st.integers(24, 80), data=st.data())
def test_windows_are_whole_and_every_chunk_is_pooled(chunker, default_chunker, method, text, window, data):
    span = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted).map(tuple)
    spans = data.draw(st.lists(span, min_size=1, max_size=8))
    for each in (chunker, default_chunker):
        made, tokenizer = plan(each, method, text, spans, window), each.encoder.model.tokenizer
        [prompt] = tokenizer.ids([each.settings.document_prompt.strip()])
        for ids, pools in made.windows:
            assert len(ids) <= window
            assert ids[: 1 + len(prompt)].tolist() == tokenizer.opening + prompt
            assert ids[-1:].tolist() == tokenizer.closing
            assert all(0 <= pool.start < pool.end <= len(ids) for pool in pools)
        assert {pool.chunk for _, pools in made.windows for pool in pools} == set(range(len(spans)))


@pytest.mark.parametrize("method", ["isolated", "classic", "framed"])
def test_a_span_longer_than_the_window_is_pooled_whole(chunker, method):
    text = " ".join(sentences(40))
    made = plan(chunker, method, text, [(0, len(text))], 32)
    tokenizer = chunker.encoder.model.tokenizer
    pooled = [
        token
        for ids, pools in made.without_parts().windows
        for pool in pools
        for token in ids[pool.start : pool.end]
    ]
    special = tokenizer.opening + tokenizer.closing
    assert [token for token in pooled if token not in special] == next(tokenizer.ids([text]))


def test_a_long_text_gets_the_tokens_it_would_get_in_one_piece(either_chunker):
    from tokenizers import Tokenizer

    model, text = either_chunker.encoder.model, "\n\n".join(paragraphs(200))
    reference = Tokenizer.from_file(str(model.folder / "tokenizer.json"))
    reference.no_truncation()
    expected = reference.encode(text, add_special_tokens=False)
    [(ids, offsets)] = model.tokenizer.with_offsets([text])
    assert ids.tolist() == expected.ids
    assert list(map(tuple, offsets.tolist())) == expected.offsets


@pytest.mark.parametrize("method", METHODS)
def test_a_marker_in_the_text_is_content(either_chunker, method):
    text = "Put [SEP] here. Then stop."
    [(ids, _), *_] = plan(either_chunker, method, text, [(0, len(text))], 64).windows
    assert ids.tolist().count(either_chunker.encoder.model.tokenizer.closing[0]) == 1


@pytest.mark.parametrize("method", IN_CONTEXT)
@pytest.mark.parametrize("size", [1, 30])
def test_a_chunk_reads_the_end_of_the_one_before(default_chunker, method, size):
    def digests(parts):
        text = " ".join(parts)
        starts = [sum(len(part) + 1 for part in parts[:i]) for i in range(len(parts))]
        spans = [(start, start + len(part)) for start, part in zip(starts, parts, strict=True)]
        return plan(default_chunker, method, text, spans, 256).input_digests("")

    parts = [" ".join(sentences(size, seed)) for seed in range(40 if size == 1 else 6)]
    before = digests(parts)
    for i, part in enumerate(parts[:-1]):
        after = digests([*parts[:i], f"{part} Volcanoes erupt.", *parts[i + 1 :]])
        assert after[i + 1] != before[i + 1]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_paragraph_that_fits_is_read_in_one_window(default_chunker, line_end):
    groups = [sentences(4, seed) for seed in range(30)]
    text = (2 * line_end).join((line_end + "  ").join(group) for group in groups)
    spans = [match.span() for match in re.finditer(r"\S[^\r\n]*", text)]
    windows = plan(default_chunker, "framed", text, spans, 400).without_parts().windows
    assert len(windows) > 5
    assert all(min(pool.chunk for pool in pools) % 4 == 0 for _, pools in windows)


@pytest.mark.parametrize("method", IN_CONTEXT)
def test_text_between_spans_is_read(chunker, method):
    first, second = (
        plan(chunker, method, f"{city} is large. It is old.", [(15, 25)], 64) for city in ("Rome", "Oslo")
    )
    assert first.input_digests("") != second.input_digests("")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("separator", ["\n\n", " "])
def test_an_insertion_after_the_opening_stays_local(default_chunker, method, separator):
    def planned(parts):
        text = separator.join(parts)
        return plan(default_chunker, method, text, default_chunker.split(text), 1024)

    parts = paragraphs(1000)
    known = set(planned(parts).input_digests(""))
    for position in (1, 400):
        edited = planned([*parts[:position], *paragraphs(1, seed=9), *parts[position:]])
        changed = [i for i, digest in enumerate(edited.input_digests("")) if digest not in known]
        assert 0 < edited.only(changed).tokens < 0.08 * edited.tokens


def test_plans_change_only_with_the_planner_s_version(default_chunker):
    """Stored documents are skipped as unchanged until the version rises. Raise it, then update the digest."""
    text = "\n\n".join(["# Title", *paragraphs(60)])
    spans = default_chunker.split(text)
    by_version = defaultdict(list)
    for method in sorted(METHODS):
        by_version[planner_version(method)] += plan(default_chunker, method, text, spans, 800).input_digests(
            ""
        )
    assert {version: digest(spans, digests) for version, digests in by_version.items()} == {
        1: "42556c2b38802c7c02d85f5ecc70dcbf",
        2: "0cc22b6ef5be474a86472656f21290af",
        3: "a0b26295bbdfa7529666b7df780bc05f",
    }


@pytest.mark.parametrize("method", ["framed", "contrast"])
@pytest.mark.parametrize("lead", ["", "\n \n"])
def test_every_window_reads_the_opening(default_chunker, method, lead):
    text = lead + "\n\n".join(["Zanzibar ferry contract", *paragraphs(60)])
    windows = plan(default_chunker, method, text, default_chunker.split(text), 800).windows
    name = next(default_chunker.encoder.model.tokenizer.ids([" ferry contract"]))
    assert len(windows) > 3
    assert all(set(name) <= set(window.ids[:20].tolist()) for window in windows)


@pytest.mark.parametrize("method", METHODS)
@given(text=texts.filter(str.strip), window=st.integers(24, 80), size=st.integers(4, 40))
def test_every_chunk_has_parts_and_none_is_empty(chunker, method, text, window, size):
    spans = chunker.replace(chunk_tokens=size).split(text)
    made = plan(chunker, method, text, spans, window)
    pools = [pool for window in made.windows for pool in window.pools if pool.parts]
    assert {pool.chunk for pool in pools if not pool.borrowed} == set(
        range(len(spans) * (method != "classic"))
    )
    assert all(len(set(pool.edges)) == pool.parts + 1 for pool in pools)
