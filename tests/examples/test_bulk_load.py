import json
from pathlib import Path

import pytest

from lc_integrations.qdrant import QdrantIndex
from lc_integrations.qdrant.writing import Uploader
from tests.conftest import MINILM
from tests.qdrant.stand_in import Engine, serve

PUMP = {"id": "pump", "text": "The XR-12 pump must be replaced after 10,000 hours."}


def write_records(path, count, *more):
    lines = [json.dumps({"id": number, "text": f"Shelf {number} holds jam."}) for number in range(count)]
    Path(path).write_text("\n".join([*lines, *more, json.dumps(PUMP)]))


@pytest.fixture(params=["folder", "server"])
def store(request, monkeypatch):
    monkeypatch.delenv("QDRANT_API_KEY", raising=False)
    if request.param == "folder":
        yield "corpus/store"
    else:
        with serve(Engine(), "http") as url:
            yield url


def test_bad_records_are_reported_and_the_rest_is_found(run, store):
    Path("corpus").mkdir()
    write_records("corpus/a.jsonl", 3, "{broken", '{"id": "no text"}', '{"id": 0, "text": "A clash."}')
    Path("corpus/b.pdf").write_text("not a PDF")
    loaded = run("bulk_load.py", "load", "corpus", "--store", store, "--model", MINILM)
    assert loaded.out == "4 added, 0 replaced, 0 skipped; 4 chunks written; problems reported: 4\n"
    assert all(text in loaded.err for text in ("Line 4", "Line 5", "Line 6", "b.pdf", "1 added; now at"))

    again = run("bulk_load.py", "load", "corpus", "--store", store)
    assert again.out == "0 added, 0 replaced, 4 skipped; 0 chunks written; problems reported: 4\n"
    heading, text = run(
        "bulk_load.py", "search", "pump life", "--store", store, "--limit", 1
    ).out.splitlines()
    assert (heading.split("#")[1], text.strip()) == ("pump", PUMP["text"])


def test_an_interrupted_load_resumes(run, monkeypatch):
    write_records("a.jsonl", 149)
    written, add = iter(range(100)), Uploader.add

    def interrupting(self, *arguments):
        if next(written, None) is None:
            raise KeyboardInterrupt
        add(self, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Uploader, "add", interrupting)
        stopped = run("bulk_load.py", "load", "a.jsonl", "--model", MINILM)
    assert stopped.code == 130
    assert "same command" in stopped.err
    assert 0 < len(run("bulk_load.py", "load", "a.jsonl").embedded) < 150
    with QdrantIndex() as index:
        status = index.status()
    assert (status.documents, status.problems) == (150, {})


def test_nothing_to_load_or_search_is_an_error_and_leaves_no_store(run):
    Path("bad.jsonl").write_text("{broken\n")
    for arguments, cause in [
        (["load", "absent.jsonl"], "Check the path"),
        (["load", "bad.jsonl"], "No document"),
        (["search", "pump"], "Nothing was loaded"),
    ]:
        result = run("bulk_load.py", *arguments)
        assert (result.code, result.out) == (1, "")
        assert cause in result.err
    assert not Path(".latechunk").exists()
