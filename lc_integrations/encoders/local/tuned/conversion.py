"""Convert a model's products to int8 once, check the result against float32, and keep it on disk."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import torch
import xxhash
from platformdirs import user_cache_path
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from lc_integrations.encoders.local.model import LocalModel
from lc_integrations.encoders.local.tuned.int8_steps import Quantised, activation_steps
from lc_integrations.encoders.local.tuned.lanes import LANES
from lc_integrations.encoders.local.tuned.sample import CHECK
from lc_integrations.support.digests import digest

Weights: TypeAlias = dict[str, Quantised]
Forward: TypeAlias = Callable[[Tensor, list[int]], Tensor]

_CONVERSION_VERSION = 3
_LEAST_MEAN_COSINE = 0.998
_LEAST_COSINE = 0.99


def converted(model: LocalModel, convert: Callable[[], Weights]) -> Weights:
    """What `convert` gives, which is nothing if int8 would change the model's vectors."""
    machine = LANES, activation_steps(), torch.__version__
    key = digest(model.fingerprint, model.config, convert.__qualname__, _CONVERSION_VERSION, machine)
    path = user_cache_path("latechunk") / "int8" / f"{key}.safetensors"
    tensors = _load(path)
    if tensors is None:
        tensors = {
            f"{name}/{part}": tensor
            for name, each in convert().items()
            for part, tensor in each._asdict().items()
        }
        _save(tensors, path)
    parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in tensors.items():
        name, _, part = key.rpartition("/")
        parts[name][part] = tensor
    return {name: Quantised(**fields) for name, fields in parts.items()}


def quantise(weight: Tensor, bias: Tensor, spread: Tensor) -> Quantised:
    """Share each channel's range between input and weight (SmoothQuant), then mix channels (QuaRot)."""
    norms = weight.norm(dim=0)
    usual = spread.median().clamp(min=0.1 * spread.mean())  # After a ReLU, most channels may never vary.
    evening = ((norms + 0.01 * norms.median()) / (spread + 0.2 * usual)).sqrt()
    hadamard = torch.ones(1, 1)
    while len(hadamard) < LANES:
        hadamard = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), hadamard)
    mixed = ((weight / evening).view(-1, LANES) @ (hadamard / LANES)).view_as(weight)
    scales = mixed.abs().amax(1).clamp(min=1e-20) / 127
    return Quantised(mixed.div_(scales[:, None]).round_().to(torch.int8), scales, bias.clone(), evening)


def embed(forward: Forward, model: LocalModel, texts: tuple[str, ...] = CHECK) -> Tensor:
    """A row a text, pooled as the model pools."""
    tokenizer = model.tokenizer
    contents = tokenizer.ids([model.document_prompt + text for text in texts])
    windows = [(tokenizer.opening + ids + tokenizer.closing)[: model.max_positions] for ids in contents]
    lengths = [len(window) for window in windows]
    states = forward(torch.tensor([token for window in windows for token in window]), lengths)
    pooled = {"mean": slice(None), "cls": slice(1), "lasttoken": slice(-1, None)}[model.pooling]
    return torch.stack([window[pooled].mean(0) for window in states.split(lengths)])


def is_faithful(vectors: Tensor, exact: Tensor) -> bool:
    cosines = torch.cosine_similarity(vectors, exact)
    return bool(cosines.mean() >= _LEAST_MEAN_COSINE and cosines.min() >= _LEAST_COSINE)


def _load(path: Path) -> dict[str, Tensor] | None:
    """None if the file is missing or damaged."""
    with suppress(OSError, SafetensorError), safe_open(path, "pt") as file:
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - It is no dict.
        if (file.metadata() or {}).get("checksum") == _checksum(tensors):
            return tensors
    return None


def _checksum(tensors: dict[str, Tensor]) -> str:
    hasher = xxhash.xxh3_128()
    for name, tensor in sorted(tensors.items()):
        hasher.update(f"{name} {tensor.dtype} {tuple(tensor.shape)}".encode())
        hasher.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return hasher.hexdigest()


def _save(tensors: dict[str, Tensor], path: Path) -> None:
    """Another process sees all of the file or none. With nowhere to write, the next start converts again."""
    with suppress(OSError, SafetensorError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch) / path.name
            save_file(tensors, draft, {"checksum": _checksum(tensors)})
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            draft.replace(path)
