"""BERT with its variants, and ModernBERT, each written once over interchangeable steps."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from safetensors import safe_open
from torch import Tensor

from lc_integrations.encoders.local.configuration import first_position, modernbert_layers
from lc_integrations.encoders.local.model import LocalModel
from lc_integrations.encoders.local.tuned.float_steps import FloatSteps, Norm
from lc_integrations.encoders.local.tuned.packing import Attention, Packing
from lc_integrations.errors import ModelError

if TYPE_CHECKING:
    from lc_integrations.encoders.local.tuned.int8_steps import Int8Steps

_SPELLINGS = {
    "LayerNorm.gamma": "LayerNorm.weight",
    "LayerNorm.beta": "LayerNorm.bias",
    "attention.attn.q.": "attention.self.query.",
    "attention.attn.k.": "attention.self.key.",
    "attention.attn.v.": "attention.self.value.",
    "attention.attn.o.": "attention.output.dense.",
    "attention.LayerNorm": "attention.output.LayerNorm",
}


class Layer(NamedTuple):
    attention_norm: Norm | None
    qkv: Any
    attention_out: Any
    mlp_norm: Norm
    mlp_in: Any
    mlp_out: Any


class Network(ABC):
    pads = False

    def __init__(self, model: LocalModel, steps: FloatSteps | Int8Steps) -> None:
        self.config, self.steps, self.precision = model.config, steps, steps.precision
        self._heads = model.config["num_attention_heads"]
        self._path = model.folder / "model.safetensors"
        with safe_open(self._path, "pt") as file:
            self._names = {_plain_name(name): name for name in file.keys()}  # noqa: SIM118 (not a dict)
        self._model_name = model.name
        self._read_embeddings()
        self.layers = [self._read_layer(i) for i in range(model.config["num_hidden_layers"])]

    @abstractmethod
    def _read_embeddings(self) -> None: ...

    @abstractmethod
    def _read_layer(self, index: int) -> Layer: ...

    @abstractmethod
    def __call__(self, ids: Tensor, lengths: list[int]) -> Tensor: ...

    def _tensor(self, name: str) -> Tensor:
        if name not in self._names:
            raise ModelError(f"{self._model_name} lacks the weight {name}. Download or copy the model again.")
        # Copied out of a mapping of its own, so that the file's pages leave memory, and the file may change.
        with safe_open(self._path, "pt") as file:
            return file.get_tensor(self._names[name]).to(self.steps.device, torch.float32, copy=True)

    def _weight_and_bias(self, name: str) -> tuple[Tensor, Tensor]:
        weight = self._tensor(f"{name}.weight")
        return weight, self._tensor(f"{name}.bias") if f"{name}.bias" in self._names else weight.new_zeros(
            len(weight)
        )

    def _linear(self, *names: str) -> Any:
        """One product for all of `names`, their outputs side by side."""

        def read() -> tuple[Tensor, Tensor]:
            weights, biases = zip(*map(self._weight_and_bias, names), strict=True)
            return torch.cat(weights), torch.cat(biases)

        return self.steps.linear(names[0], read)

    def _norm(self, name: str, eps: float) -> Norm:
        return Norm(*self._weight_and_bias(name), eps)


def _plain_name(name: str) -> str:
    name = name.removeprefix("model.").removeprefix("bert.").removeprefix("roberta.").removeprefix("mpnet.")
    for spelling, plain in _SPELLINGS.items():
        name = name.replace(spelling, plain)
    return name


class Bert(Network):
    """Also RoBERTa and XLM-R."""

    def _read_embeddings(self) -> None:
        self._eps = self.config.get("layer_norm_eps", 1e-12)
        self._words = self._tensor("embeddings.word_embeddings.weight")
        self._positions = self._tensor("embeddings.position_embeddings.weight")[first_position(self.config) :]
        if self.config["model_type"] != "mpnet":
            self._positions += self._tensor("embeddings.token_type_embeddings.weight")[0]
        self._embedding_norm = self._norm("embeddings.LayerNorm", self._eps)

    def _read_layer(self, index: int) -> Layer:
        at = f"encoder.layer.{index}"
        return Layer(
            self._norm(f"{at}.attention.output.LayerNorm", self._eps),
            self._linear(*(f"{at}.attention.self.{part}" for part in ("query", "key", "value"))),
            self._linear(f"{at}.attention.output.dense"),
            self._norm(f"{at}.output.LayerNorm", self._eps),
            self._linear(f"{at}.intermediate.dense"),
            self._linear(f"{at}.output.dense"),
        )

    def _attention(self, longest: int) -> Attention:
        return Attention(self._heads)

    def __call__(self, ids: Tensor, lengths: list[int]) -> Tensor:
        steps, packing, attention = self.steps, Packing(lengths, ids.device), self._attention(max(lengths))
        states = self._embedding_norm(self._words[ids] + self._positions[packing.positions])
        for layer in self.layers:
            attended = steps.attend(steps.project(states, layer.qkv), packing, attention)
            states = steps.add(states, steps.project(attended, layer.attention_out), layer.attention_norm)
            update = steps.project_gelu(steps.project(states, layer.mlp_in), layer.mlp_out, gated=False)
            states = steps.add(states, update, layer.mlp_norm)
        return states


class MpNet(Bert):
    """BERT, with a bias on each score that depends on how far the key is from the query."""

    def _read_embeddings(self) -> None:
        super()._read_embeddings()
        self._reach = len(self._positions)
        distances = torch.arange(-self._reach, self._reach + 1)
        # 16 buckets on each side: 8 for one distance each, and 8 that widen up to a distance of 128.
        far = (8 + (distances.abs().clamp(min=8) / 8).log() / math.log(16) * 8).long().clamp(max=15)
        buckets = torch.where(distances.abs() < 8, distances.abs(), far) + 16 * (distances < 0)
        self._bias = self._tensor("encoder.relative_attention_bias.weight")[buckets].T

    def _attention(self, longest: int) -> Attention:
        near = slice(self._reach - longest, self._reach + longest + 1)
        return Attention(self._heads, longest, bias=self._bias[:, near].contiguous())


class ModernBert(Network):
    def _read_embeddings(self) -> None:
        config = self.config
        self._eps = config.get("norm_eps", 1e-5)
        self._words = self._tensor("embeddings.tok_embeddings.weight")
        self._embedding_norm = self._norm("embeddings.norm", self._eps)
        self._final_norm = self._norm("final_norm", self._eps)
        layers = modernbert_layers(config)
        self._kinds = [kind for kind, _ in layers]
        thetas = {kind: rope["rope_theta"] for kind, rope in layers}
        size = config["hidden_size"] // self._heads
        exponents = torch.arange(0, size, 2, device=self.steps.device) / size
        self._frequencies = {kind: 1 / theta**exponents for kind, theta in thetas.items()}

    def _read_layer(self, index: int) -> Layer:
        at = f"layers.{index}"
        return Layer(
            self._norm(f"{at}.attn_norm", self._eps) if index else None,
            self._linear(f"{at}.attn.Wqkv"),
            self._linear(f"{at}.attn.Wo"),
            self._norm(f"{at}.mlp_norm", self._eps),
            self._linear(f"{at}.mlp.Wi"),
            self._linear(f"{at}.mlp.Wo"),
        )

    def __call__(self, ids: Tensor, lengths: list[int]) -> Tensor:
        steps, packing = self.steps, Packing(lengths, ids.device)
        attention = {}
        for kind, frequencies in self._frequencies.items():
            angles = packing.positions[:, None] * frequencies
            reach = self.config.get("local_attention", 128) // 2 if kind == "sliding_attention" else None
            attention[kind] = Attention(
                self._heads, reach, (angles.cos().to(steps.dtype), angles.sin().to(steps.dtype))
            )
        states = self._embedding_norm(self._words[ids])
        for layer, kind in zip(self.layers, self._kinds, strict=True):
            attended = steps.attend(
                steps.project(states, layer.qkv, layer.attention_norm), packing, attention[kind]
            )
            states = steps.add(states, steps.project(attended, layer.attention_out))
            update = steps.project_gelu(
                steps.project(states, layer.mlp_in, layer.mlp_norm), layer.mlp_out, gated=True
            )
            states = steps.add(states, update)
        return self._final_norm(states)


def network_for(model: LocalModel, steps: FloatSteps | Int8Steps) -> Network:
    return {"modernbert": ModernBert, "mpnet": MpNet}.get(model.config["model_type"], Bert)(model, steps)
