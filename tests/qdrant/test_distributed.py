import json
import subprocess
import sys
from pathlib import Path

from huggingface_hub import snapshot_download

from lc_integrations import Document
from lc_integrations.qdrant import QdrantIndex
from tests.conftest import MINILM
from tests.qdrant.helpers import assert_as_if_fresh, prose
from tests.qdrant.ray_job import loopback_only
from tests.qdrant.stand_in import serve


def test_two_workers_of_which_one_is_killed_equal_a_single_process(chunker, engine, tmp_path):
    documents = [Document(f"doc{number}", prose(number, 3), {"number": number}) for number in range(24)]
    rows = [{"id": each.id, "text": each.text, **each.metadata} for each in documents]
    rows += [rows[0], {"id": "broken", "text": None, "number": None}]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    model = snapshot_download(MINILM, allow_patterns=["*.json", "vocab.txt", "model.safetensors"])

    with serve(engine) as url:
        job = [sys.executable, Path(__file__).with_name("ray_job.py"), model, url, tmp_path]
        subprocess.run(job, env=loopback_only(tmp_path), check=True, timeout=400)
        with QdrantIndex(chunker, url=url) as index:
            assert_as_if_fresh(index, documents)

    report = json.loads((tmp_path / "report.json").read_text())
    assert report["replaced"] > 0, "The half-written documents were written again."
    assert (report["added"] + report["replaced"], report["skipped"], report["failed"]) == (24, 1, 1)
    assert "'broken'" in report["errors"][0]
    assert 2 <= len(list(tmp_path.glob("worker-*"))) <= 3
