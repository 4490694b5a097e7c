import io
from pathlib import Path

import pytest

from tests.adapter_support import PAGES, write_pdf
from tests.conftest import MINILM

LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
PUMP = "The XR-12 pump must be replaced after 10,000 hours."


@pytest.fixture
def ask(run):
    Path("pdfs/plant").mkdir(parents=True)
    write_pdf("pdfs/light.pdf", PAGES[:2])
    write_pdf("pdfs/plant/pump.PDF", ["", "", PUMP])
    return lambda *more: run(
        "pdf_answers.py", "pdfs", "--model", MINILM, "--llm", LLM, "--passages", 1, *more
    )


def test_answers_cite_their_pages_and_only_changes_are_embedded(ask, monkeypatch):
    Path("pdfs/broken.pdf").write_text("not a PDF")
    Path("pdfs/notes.txt").write_text("The lighthouse was built in 1999.")
    first = ask("In which year was the lighthouse built?")
    answer, sources = first.out.split("Sources, best first:")
    assert "1874" in answer
    assert "granite reef.\nIt was built" not in answer
    assert sources.strip() == "light.pdf, pages 1-2"
    assert "broken.pdf: It is corrupt" in first.err
    assert first.embedded == ["light.pdf", "pump.PDF"]

    Path("pdfs/light.pdf").unlink()
    monkeypatch.setattr("sys.stdin", io.StringIO("\nAfter how many hours must the pump be replaced?\n"))
    second = ask("--passages", 5)
    answer, sources = second.out.split("Sources, best first:")
    assert "10,000" in answer
    assert sources.strip() == f"{Path('plant/pump.PDF')}, page 3"
    assert second.embedded == []


def test_bad_input_gets_one_line(ask, run):
    Path("empty").mkdir()
    for result, cause in [
        (run("pdf_answers.py", "empty", "Why?"), "no PDF with text"),
        (run("pdf_answers.py", "absent", "Why?"), "Check the path"),
        (ask("Why?", "--llm", Path("empty").resolve()), "Cannot load the language model"),
    ]:
        assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
        assert cause in result.err
    assert not Path(".pdf_answers").exists()
