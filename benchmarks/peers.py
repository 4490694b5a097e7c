"""One contender in a process of its own: python peers.py SETTINGS. It times each job it reads, a line each."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np


def ours(model, device, **options):
    from lc_integrations import Document, LateChunker

    chunker = LateChunker(model, device=device, **options)

    def run(job):
        documents = (Document(str(i), text) for i, text in enumerate(job["texts"]))
        return [chunk.vector for _, chunks in chunker.chunk_documents(documents) for chunk in chunks]

    return run


def sentence_transformers(model, device, dtype="float32", backend="torch", int8=False):
    """Gets our chunks ready-made, so its time holds no splitting."""
    from sentence_transformers import SentenceTransformer

    options = {"dtype": dtype} if backend == "torch" else {}
    if backend == "openvino":
        options = {"ov_config": {"INFERENCE_PRECISION_HINT": "f32" if dtype == "float32" else "bf16"}}
        options |= {"load_in_8bit": True} if int8 else {}
    if backend != "torch":
        # Exporting takes longer than the benchmark, so it is done once.
        exported = Path(tempfile.gettempdir(), "latechunk-peers", f"{Path(model).name}-{backend}")
        if not exported.exists():
            SentenceTransformer(model, backend=backend).save(str(exported), create_model_card=False)
        model = str(exported)
    encoder = SentenceTransformer(model, device=device, backend=backend, model_kwargs=options)
    if backend == "onnx" and int8:
        import torch
        from sentence_transformers import export_dynamic_quantized_onnx_model

        instructions = "avx2" if torch.backends.cpu.get_cpu_capability() == "AVX2" else "avx512_vnni"
        with tempfile.TemporaryDirectory() as folder:
            encoder.save(folder, create_model_card=False)
            export_dynamic_quantized_onnx_model(encoder, instructions, folder, file_suffix="int8")
            encoder = SentenceTransformer(
                folder, backend="onnx", model_kwargs={"file_name": "onnx/model_int8.onnx"}
            )
    return lambda job: encoder.encode(job["chunks"], prompt=job["prompt"], batch_size=job.get("batch", 32))


def chonkie(model, device, dtype="float32", window=None):
    import torch
    from chonkie import LateChunker

    chunker = LateChunker(model, device=device, **({"chunk_size": 256} if window else {}))
    encoder = chunker.embedding_model.model
    encoder.max_seq_length = min(window or encoder.max_seq_length, encoder.max_seq_length)

    def run(job):
        # It hands token states to numpy, which has no bfloat16, so the weights stay in float32.
        with torch.autocast(device, getattr(torch, dtype), enabled=dtype != "float32"):
            return [chunk.embedding for text in job["texts"] for chunk in chunker.chunk(text)]

    return run


def peak_megabytes():
    line = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM")
    )
    return int(line.split()[1]) // 1024


def main():
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Libraries print.
    settings = json.loads(sys.argv[1])
    run = globals()[settings.pop("library")](**settings)
    for line in sys.stdin:
        job = json.loads(line)
        Path("/proc/self/clear_refs").write_text("5")
        started = time.perf_counter()
        vectors = run(job)
        reply = {"seconds": time.perf_counter() - started, "megabytes": peak_megabytes()}
        print(
            json.dumps(reply | {"vectors": np.asarray(vectors, float).tolist() if job["keep"] else []}),
            file=replies,
        )


if __name__ == "__main__":
    main()
