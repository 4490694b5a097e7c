"""Any architecture in int8: transformers runs it, with our products in place of its own."""

from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor, nn

from lc_integrations.encoders.local.model import LocalModel
from lc_integrations.encoders.local.stock import StockBackbone, load_module
from lc_integrations.encoders.local.tuned import row_kernels
from lc_integrations.encoders.local.tuned.conversion import Weights, converted, embed, is_faithful, quantise
from lc_integrations.encoders.local.tuned.fused_modules import fuse, rows_of
from lc_integrations.encoders.local.tuned.int8_steps import Int8Linear, Int8Steps
from lc_integrations.encoders.local.tuned.lanes import LANES
from lc_integrations.encoders.local.tuned.sample import CALIBRATION, CHECK

# With more products than this in float32, bfloat16 is faster.
_MOST_SENSITIVE_SHARE = 0.25


class _Linear(nn.Module):
    """In int8 once it is given that product, and until then in float32."""

    weight = None  # T5 asks for its type.

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        bias = torch.zeros(linear.out_features) if linear.bias is None else linear.bias.data.float()
        self.stored: Any = linear.weight.data, bias
        self.int8: Int8Linear | None = None

    def forward(self, inputs: Tensor) -> Tensor:
        if self.int8 is None:
            return nn.functional.linear(inputs, self.stored[0].float(), self.stored[1])
        product = Int8Steps.project(rows_of(inputs), self.int8)
        return torch.from_numpy(row_kernels.value_of(*product)).view(*inputs.shape[:-1], -1)


def int8_backbone(model: LocalModel) -> StockBackbone | None:
    """None if int8 would change the model's vectors, even with its most sensitive products in float32."""
    # The products' weights keep the file's type, so that a large model is never in memory in float32.
    module = load_module(model, "auto")
    linears = {
        name: _Linear(each)
        for name, each in module.named_modules()
        if type(each) is nn.Linear and not (each.in_features % LANES or each.out_features % LANES)
    }
    for name, linear in linears.items():
        module.set_submodule(name, linear)
    backbone = StockBackbone(model, module.float(), "int8")

    def convert() -> Weights:
        weights, exact = _calibrated(model, backbone, linears), embed(backbone, model)
        fuse(backbone)  # Our attention rounds too, so it is part of what is checked.
        return {name: weights[name] for name in _robust(model, backbone, linears, weights, exact)}

    weights = converted(model, convert)
    if not weights:
        return None
    steps = Int8Steps(weights)
    for name, linear in linears.items():
        is_int8 = name in weights
        linear.int8 = steps.linear(name, None) if is_int8 else None
        linear.stored = None if is_int8 else [tensor.float() for tensor in linear.stored]
    # The conversion may have been checked with another version of transformers.
    unfused = embed(backbone, model, CHECK[:2])
    fuse(backbone)
    return backbone if is_faithful(embed(backbone, model, CHECK[:2]), unfused) else None


def _calibrated(model: LocalModel, backbone: StockBackbone, linears: dict[str, _Linear]) -> Weights:
    """Each product's weight, quantised to suit its inputs."""
    weights: Weights = {}

    def observe(name: str, linear: _Linear) -> Any:
        def hook(_: object, arguments: tuple[Tensor]) -> None:
            # A pooler sees one row, and is not used.
            if len(rows := rows_of(arguments[0])) > 1:
                weights[name] = quantise(linear.stored[0].float(), linear.stored[1], rows.std(0))

        return linear.register_forward_pre_hook(hook)

    hooks = [observe(*each) for each in linears.items()]
    embed(backbone, model, ("\n\n".join(CALIBRATION),))  # As one text, so that no row is padding.
    for hook in hooks:
        hook.remove()
    return weights


def _robust(
    model: LocalModel, backbone: StockBackbone, linears: dict[str, _Linear], weights: Weights, exact: Tensor
) -> list[str]:
    """The products that can be in int8 together. Those that alone change a vector most are left out first."""
    steps = Int8Steps(dict(weights))
    products = {name: steps.linear(name, None) for name in weights}

    def with_int8(names: Collection[str], texts: tuple[str, ...] = CHECK) -> Tensor:
        for name, product in products.items():
            linears[name].int8 = product if name in names else None
        return embed(backbone, model, texts)

    if is_faithful(with_int8(products), exact):
        return list(products)
    # Without one product at a time: nearly all of each pass is then in int8, and quick.
    errors = {
        name: float((with_int8(products.keys() - {name}, CHECK[:2]) - exact[:2]).norm()) for name in products
    }
    ranked, left_out = sorted(errors, key=errors.__getitem__), 1
    while left_out <= _MOST_SENSITIVE_SHARE * len(ranked):
        if is_faithful(with_int8(ranked[left_out:]), exact):
            return ranked[left_out:]
        left_out *= 2
    return []
