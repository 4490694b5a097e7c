"""Our kernels in place of transformers' norms, activations and attention, wherever they are seen to agree."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lc_integrations.encoders.local.stock import StockBackbone
from lc_integrations.encoders.local.tuned import row_kernels
from lc_integrations.encoders.local.tuned.heads import Columns
from lc_integrations.encoders.local.tuned.int8_steps import attend
from lc_integrations.encoders.local.tuned.lanes import LANES
from lc_integrations.encoders.local.tuned.packing import Attention, Packing

_ATTENTION_NAME = "latechunk"
_OTHER_ATTENTION = ("softcap", "position_bias", "s_aux")


def rows_of(states: Tensor) -> Tensor:
    return states.float().reshape(-1, states.shape[-1]).contiguous()


class _Gelu(nn.Module):
    def forward(self, states: Tensor) -> Tensor:
        return torch.from_numpy(row_kernels.gelu(rows_of(states).numpy())).view(states.shape)


class _RootMeanSquareNorm(nn.Module):
    def __init__(self, gains: Tensor, eps: float) -> None:
        super().__init__()
        self._gains, self._eps = gains.numpy(), eps

    def forward(self, states: Tensor) -> Tensor:
        if states.dim() == 4 and states.stride(1) < states.stride(2):  # Transposed heads need no copy.
            return self(states.transpose(1, 2)).transpose(1, 2)
        normed = row_kernels.root_mean_square_norm(rows_of(states).numpy(), self._gains, self._eps)
        return torch.from_numpy(normed).view(states.shape)


def fuse(backbone: StockBackbone) -> None:
    from transformers import AttentionInterface, AttentionMaskInterface

    module = backbone.module
    leaves = {each: name for name, each in module.named_modules() if not any(each.children())}
    seen: dict[nn.Module, tuple[Tensor, ...]] = {}
    hooks = [leaf.register_forward_pre_hook(seen.__setitem__) for leaf in leaves]
    backbone(torch.arange(4), [4])
    for hook in hooks:
        hook.remove()
    for leaf, inputs in seen.items():
        fused = _stand_in(leaf, *inputs) if len(inputs) == 1 else None
        if fused and torch.allclose(fused(*inputs), leaf(*inputs), 1e-3, 1e-3):
            module.set_submodule(leaves[leaf], fused)
    if module.config._attn_implementation == "sdpa" and module.is_backend_compatible():
        AttentionInterface.register(_ATTENTION_NAME, _attend)
        AttentionMaskInterface.register(_ATTENTION_NAME, AttentionMaskInterface()["sdpa"])
        module.set_attn_implementation(_ATTENTION_NAME)


def _stand_in(leaf: nn.Module, states: Tensor) -> nn.Module | None:
    """Each architecture has classes of its own, so they are known by name."""
    kind, eps = type(leaf).__name__, getattr(leaf, "variance_epsilon", getattr(leaf, "eps", None))
    if "GELU" in kind and states.shape[-1] % LANES == 0:
        return _Gelu()
    if kind.endswith("RMSNorm") and eps and states.shape[-1] % LANES == 0:
        # The norm of a row of equal, large numbers is the gains themselves.
        return _RootMeanSquareNorm(rows_of(leaf(torch.full_like(states, 1e4)))[0].clone(), eps)
    return None


def _attend(
    layer: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    """Takes what transformers' `sdpa` does, and leaves to it all but plain and causal attention over padded texts."""
    from transformers import AttentionInterface

    texts, heads, longest, size = query.shape
    is_causal = options.get("is_causal")
    is_causal = getattr(layer, "is_causal", True) if is_causal is None else is_causal
    lengths = [longest] * texts if mask is None else _lengths(mask, is_causal)
    fits = size % LANES == 0 and key.shape == value.shape == (texts, key.shape[1], longest, size)
    if not (fits and len(lengths) == texts) or any(
        options.get(name) is not None for name in _OTHER_ATTENTION
    ):
        return AttentionInterface()["sdpa"](layer, query, key, value, mask, **options)

    scaling = (options.get("scaling") or size**-0.5) * size**0.5  # The kernel divides by that root.
    qkv = [_columns(query, scaling), _columns(key), _columns(value)]
    # A text's padding is a window of its own.
    windows = [count for length in lengths for count in (length, longest - length) if count]
    attention = Attention.causal(heads, longest) if is_causal else Attention(heads)
    attended = attend(qkv, Packing(windows, query.device), attention, size, heads // key.shape[1])
    return attended.view(texts, longest, heads, size), None


def _columns(heads: Tensor, scale: float = 1.0) -> Columns:
    rows = rows_of(heads.transpose(1, 2).flatten(2)).numpy()
    return Columns(rows, np.full(len(rows), scale, np.float32), np.zeros(rows.shape[1], np.float32), 0)


def _lengths(mask: Tensor, is_causal: bool) -> list[int]:
    """Of the texts; or none, if the mask does more than hide the padding after them."""
    lengths = mask[:, 0, -1].sum(-1)
    plain = (torch.arange(mask.shape[-1]) < lengths[:, None, None, None]).expand_as(mask)
    is_plain = mask.dtype == torch.bool and torch.equal(mask, plain.tril() if is_causal else plain)
    return lengths.tolist() if is_plain else []
