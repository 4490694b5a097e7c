import runpy
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from lc_integrations import LateChunker


class Run(NamedTuple):
    code: int
    out: str
    err: str
    embedded: list[str]
    """The file name or id of each document that went to the model."""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, llama_index_settings):
    """Runs an example as a script in an empty folder, but in this process, which has its imports done."""
    monkeypatch.chdir(tmp_path)
    embedded, real = [], LateChunker.chunk_documents

    def watched(self, documents, **options):
        for document, chunks in real(self, documents, **options):
            embedded.append(Path(document.id).name)
            yield document, chunks

    monkeypatch.setattr(LateChunker, "chunk_documents", watched)

    def run(name, *arguments):
        embedded.clear()
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        code = 0
        try:
            runpy.run_path(str(Path(__file__).parents[2] / "examples" / name), run_name="__main__")
        except SystemExit as stop:
            code = stop.code
        return Run(code, *capsys.readouterr(), sorted(embedded))

    return run
