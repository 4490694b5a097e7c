import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from lc_integrations.cli.model_options import load_notes


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import os\nkey = os.environ['UNSET_KEY']", "notes.py, line 2: KeyError: 'UNSET_KEY'"),
        ("key = ('secret'", "notes.py: SyntaxError"),
    ],
)
def test_a_notes_file_that_fails_gets_one_line(latechunk, docs, code, message):
    Path("notes.py").write_text(code)
    result = latechunk("ingest", "docs", "--notes", "notes.py:writer")
    [line] = result.err.splitlines()
    assert result.code == 1
    assert message in line
    assert "secret" not in line


def test_a_notes_file_imports_the_files_beside_it(tmp_path):
    (tmp_path / "house_model.py").write_text("def ask(prompt): ...\nask.model_name = 'house'")
    (tmp_path / "notes.py").write_text("from house_model import ask")
    assert load_notes(f"{tmp_path / 'notes.py'}:ask").name == "house"


def test_the_version(latechunk):
    assert latechunk("--version") == (0, f"latechunk {version('lc-integrations')}\n", "")
