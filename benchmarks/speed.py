"""Document tokens a second, ours against the peers', in one run: python -m benchmarks.speed [--model NAME]

Every setting that keeps a peer's float32 vectors takes turns with ours on each input, and its fastest run counts.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch

from benchmarks.corpora import DATA, processor, speed_inputs, take, texts_of
from lc_integrations import LateChunker
from lc_integrations.encoders.local.hardware import has_bfloat16
from lc_integrations.encoders.local.known import DEFAULT_MODEL

# OpenVINO sends none where CI is set.
NO_TELEMETRY = {"CI": "true", "ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


class Contender:
    def __init__(self, arguments, library, **settings):
        self.label = " ".join([library, *(f"{key}={value}" for key, value in settings.items())])
        self.library, self.settings = library, settings
        python = arguments.backends_python if "backend" in settings else sys.executable
        given = json.dumps(
            {"library": library, "model": arguments.model, "device": arguments.device, **settings}
        )
        self.process = subprocess.Popen(
            [python, Path(__file__).with_name("peers.py"), given],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
            env=os.environ | NO_TELEMETRY,
        )  # fmt: skip

    def run(self, job, keep=False):
        print(json.dumps(job | {"keep": keep}), file=self.process.stdin, flush=True)
        if not (reply := self.process.stdout.readline()):
            raise ChildProcessError(self.label)
        return json.loads(reply)

    def close(self):
        self.process.kill()
        self.process.wait()


def candidates(arguments):
    st, gpu = "sentence_transformers", arguments.device == "cuda"
    half = "float16" if gpu else "bfloat16" if has_bfloat16(torch.device("cpu")) else "float32"
    yield st, {"dtype": half}
    if arguments.backends_python and "openvino" in arguments.backends:
        yield st, {"backend": "openvino", "dtype": half}
        yield st, {"backend": "openvino", "int8": True}
    if arguments.backends_python and "onnx" in arguments.backends:
        yield st, {"backend": "onnx"}
        yield st, {"backend": "onnx", "int8": True}
    if arguments.chonkie:
        yield "chonkie", {"dtype": half, "window": 512}


def make_job(chunker, texts):
    chunks = [text[start:end] for text in texts for start, end in chunker.split(text)]
    prompt = chunker.settings.document_prompt
    return {"texts": texts, "chunks": chunks, "prompt": prompt, "tokens": sum(chunker.count_tokens(texts))}


def cosines(first, second):
    first, second = (np.array(reply["vectors"]) for reply in (first, second))
    return (first * second).sum(1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)


def faithful_contenders(arguments, sample):
    """Those that keep their library's float32 vectors, still loaded."""
    exact = {"ours": {"precision": "float32"}, "sentence_transformers": {}, "chonkie": {"window": 512}}
    references, faithful = {}, []
    print("| Checked on a sample | mean cosine | least |\n|---|---|---|")
    for library, settings in [("ours", {}), *candidates(arguments)]:
        if library not in references:
            reference = Contender(arguments, library, **exact[library])
            references[library] = reference.run(sample, keep=True)
            reference.close()
        contender = Contender(arguments, library, **settings)
        try:
            found = cosines(contender.run(sample, keep=True), references[library])
        except (ChildProcessError, BrokenPipeError):
            print(f"| {contender.label} | failed to run | |")
            continue
        print(f"| {contender.label} | {found.mean():.4f} | {found.min():.4f} |", flush=True)
        if found.mean() >= 0.998 and found.min() >= 0.99:
            faithful.append(contender)
        else:
            contender.close()
    return faithful


def race(arguments, contenders, job, rounds):
    """Each library's fastest run, by label. No setting drops out, as OpenVINO is slow on a shape's first sight."""
    is_short = job["tokens"] < 64 * len(job["chunks"])
    batches = (64, 256, 1024) if arguments.device == "cuda" else (4, 16, 64) if is_short else (4, 16)
    runs = defaultdict(list)
    for contender in contenders * rounds:
        for batch in batches if contender.library == "sentence_transformers" else [None]:
            label = f"{contender.label} batch={batch}" if batch else contender.label
            runs[contender.library].append((label, contender.run(job | {"batch": batch})))
    return dict(min(each, key=lambda run: run[1]["seconds"]) for each in runs.values())


def product_limit(chunker):
    """Tokens a second if the layers' matrix products, at our precision, were all the work."""
    network = chunker.encoder.runtime().backbone
    if network.precision != "int8" or not hasattr(network, "layers"):
        return None
    linears = [
        linear
        for layer in network.layers
        for linear in (layer.qkv, layer.attention_out, layer.mlp_in, layer.mlp_out)
    ]
    inputs, times = [linear.inputs(1024) for linear in linears[:4]], []
    for _ in range(5):
        started = time.perf_counter()
        for i, linear in enumerate(linears):
            linear(*inputs[i % 4])
        times.append(time.perf_counter() - started)
    return 1024 / min(times)


def run_again_on_avx2():
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/only_avx2.so"
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("only_avx2.c")], check=True
        )
        command = [sys.executable, "-m", "benchmarks.speed", *sys.argv[1:]]
        return subprocess.call(command, env=os.environ | {"LD_PRELOAD": library})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--data", default=DATA)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--tokens", type=int, default=8000, help="of each input but the book")
    parser.add_argument("--inputs", nargs="*", default=["records", "papers", "chinese", "book"])
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--avx2", action="store_true", help="hide all newer instructions; needs a C compiler")
    parser.add_argument("--backends-python", help="a Python with sentence-transformers[onnx,openvino]")
    parser.add_argument("--backends", nargs="+", default=["openvino", "onnx"])
    parser.add_argument("--untuned", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--chonkie", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    if arguments.avx2 and torch.backends.cpu.get_cpu_capability() != "AVX2":
        sys.exit(run_again_on_avx2())

    chunker = LateChunker(arguments.model, device=arguments.device)
    machine = torch.cuda.get_device_name() if arguments.device == "cuda" else processor()
    print(
        f"{arguments.model}, {chunker.settings.method}; {machine}, {torch.get_num_threads()} threads", end=""
    )
    print(", held to AVX2\n" if arguments.avx2 else "\n")
    help_pages = (text[:6000] for text in texts_of(arguments.data, "doc2dial"))
    sample = make_job(chunker, take(help_pages, chunker, arguments.tokens // 2))
    warm_up = sample if arguments.device == "cuda" else make_job(chunker, [sample["texts"][0][:2000]])
    tuned = faithful_contenders(arguments, sample)
    untuned = ["sentence_transformers", *["chonkie"] * arguments.chonkie] * arguments.untuned
    defaults = [Contender(arguments, name) for name in untuned]
    for contender in defaults:
        contender.run(warm_up)

    limit, inputs = product_limit(chunker), speed_inputs(arguments.data, chunker, arguments.tokens)
    print("\n| Input | Contender | tokens/s | ours is | peak MB |\n|---|---|---|---|---|")
    for name in arguments.inputs:
        job = make_job(chunker, inputs[name])
        replies = race(arguments, tuned, job, 1 if name == "book" else arguments.rounds)
        if name != "book":  # The untuned peers are slow: they get one round, and no book.
            replies |= {contender.label: contender.run(job) for contender in defaults}
        rates = {label: job["tokens"] / reply["seconds"] for label, reply in replies.items()}
        for label, rate in rates.items():
            share = f"{rate / limit:.0%} of the products' limit" if limit else ""
            ratio = share if label == "ours" else f"{rates['ours'] / rate:.2f}x"
            peak = replies[label]["megabytes"]
            print(
                f"| {name}, {job['tokens']:,} tokens | {label} | {rate:,.0f} | {ratio} | {peak:,} |",
                flush=True,
            )
    for contender in tuned + defaults:
        contender.close()


if __name__ == "__main__":
    main()
