import pytest
from hypothesis import given
from hypothesis import strategies as st

from lc_integrations import LateChunkingError
from lc_integrations.errors import DocumentError
from lc_integrations.notes import NoteWriter
from lc_integrations.notes.writer import MAX_NOTE_CHARACTERS, excerpt

TEXT, SPANS = "One. Two. Three.", [(0, 4), (5, 9), (10, 16)]


def test_notes_are_cached_by_model_prompt_document_and_chunk(make_writer, scribe):
    def calls(writer, text=TEXT, spans=SPANS):
        before = len(scribe.prompts)
        writer.write(text, spans)
        return len(scribe.prompts) - before

    assert calls(make_writer()) == 3
    assert calls(make_writer()) == 0
    assert calls(make_writer(name="other")) == 3
    assert calls(make_writer(prompt="{chunk} in {document}")) == 3
    assert calls(make_writer(), TEXT + " Four.") == 3
    assert calls(make_writer(), spans=[(0, 4), (0, 9)]) == 1


@pytest.mark.parametrize("concurrency", [1, 3])
def test_no_note_is_paid_for_twice_after_a_failure(make_writer, scribe, concurrency):
    writer, scribe.fails_on = make_writer(concurrency=concurrency), "Three"
    with pytest.raises(DocumentError, match="the line dropped"):
        writer.write(TEXT, SPANS)
    scribe.fails_on = None
    assert len(writer.write(TEXT, SPANS)) == len(scribe.prompts) == 3


@pytest.mark.parametrize("answer", [" \n", None])
def test_a_missing_note_is_a_failure_and_is_not_cached(make_writer, scribe, answer):
    scribe.note = answer
    with pytest.raises(DocumentError):
        make_writer().write(TEXT, SPANS)
    scribe.note = "word " * 1000
    assert [len(note.text) for note in make_writer().write(TEXT, SPANS)] == [MAX_NOTE_CHARACTERS] * 3


def test_braces_in_a_document_or_prompt_stay_text(make_writer):
    writer = make_writer(prompt='{"a": 1} {document}|{chunk}')
    assert writer.prompt("x {chunk} y", (0, 1), "Title\n") == '{"a": 1} Title\nx {chunk} y|x'


@given(st.integers(0, 1950), st.integers(1, 50))
def test_an_excerpt_is_bounded_and_holds_the_opening_and_the_chunk(start, size):
    text = "".join(map(chr, range(0x4E00, 0x4E00 + 2000)))
    shown = excerpt(text, (start, start + size), 400)
    assert len(shown) <= 400
    assert shown.startswith(text[:100])
    assert text[start : start + size] in shown


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: NoteWriter(str.upper), "states none"),
        (lambda: NoteWriter("a-model"), "cannot write notes"),
        (lambda: NoteWriter(str.upper, "a", prompt="{chunk}"), "{document}"),
    ],
)
def test_a_bad_writer_is_refused(make, message):
    with pytest.raises(LateChunkingError, match=message):
        make()


def test_an_unusable_cache_is_found_before_any_call(scribe, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(LateChunkingError, match="cannot be used"):
        NoteWriter(scribe, "scribe", cache=tmp_path / "file").write(TEXT, SPANS)
    assert not scribe.prompts


def test_another_model_or_deployment_is_another_writer_under_the_same_name(make_writer, scribe):
    identities = set()
    for scribe.model_name, scribe.deployment_name in [("a", None), ("b", None), ("b", "east")]:
        identities.add(make_writer().identity)
    assert len(identities) == 3


def test_a_reasoning_model_s_thinking_is_no_part_of_the_note(tmp_path):
    def write(answer):
        return NoteWriter(lambda prompt: answer, answer, cache=tmp_path).write(TEXT, SPANS[:1])[0].text

    assert write("<think>\nLet me see.\n</think>\n\nOn counting.") == "On counting."
    assert write("Let me see.</think>On counting.") == "On counting."
    with pytest.raises(DocumentError, match="empty note"):
        write("<think>Let me see, and be cut sh")
