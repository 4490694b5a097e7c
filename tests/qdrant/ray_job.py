"""A Ray job in which one worker is killed with its documents half written. `test_distributed` starts it."""

import dataclasses
import json
import os
import signal
import sys
from pathlib import Path

import ray
from qdrant_client import QdrantClient

from lc_integrations import LateChunker
from lc_integrations.qdrant.distributed import ingest_dataset, row_to_document


def loopback_only(home):
    """An environment in which Ray reaches for nothing outside this machine."""
    # Without this file Ray asks the clouds' metadata addresses where it runs, even with usage statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return os.environ | {
        "HOME": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_DATA_USAGE_CLUSTER_METRICS_DISABLED": "1",
        # On any system, this makes the node's address 127.0.0.1; else Ray finds it by a route to 8.8.8.8.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "HF_HUB_OFFLINE": "1",
    }


def start_ray():
    ray.init(
        "local",
        num_cpus=2,
        num_gpus=0,
        resources={"TPU": 0},
        include_dashboard=False,
        object_store_memory=2**28,
    )


def main(model, url, folder):
    def to_document(row):
        (folder / f"worker-{os.getpid()}").touch()
        try:
            (folder / "killed").touch(exist_ok=False)
        except FileExistsError:
            pass
        else:
            QdrantClient.batch_update_points = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
        return row_to_document(row)

    start_ray()
    try:
        rows = ray.data.from_items(json.loads((folder / "rows.json").read_text()), override_num_blocks=2)
        chunker, errors = LateChunker(model, chunk_tokens=32, precision="float32"), []
        report = ingest_dataset(
            rows, chunker, url, workers=2, partitions=4, to_document=to_document, on_error=errors.append
        )
    finally:
        ray.shutdown()
    (folder / "report.json").write_text(
        json.dumps(dataclasses.asdict(report) | {"errors": list(map(str, errors))})
    )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
