import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer

from lc_integrations import LateChunker
from lc_integrations.encoders.local.hardware import cpu_has
from lc_integrations.errors import LateChunkingWarning
from tests.conftest import MINILM
from tests.encoders.test_encoder import TEXT, cosines

needs_int8 = pytest.mark.skipif(not cpu_has("avx2"), reason="int8 needs an x86 processor with AVX2")
MIXED = TEXT[:1500] + "\n\nfor (int i = 0; i < n; i++) sum += a[i];\n\nЗимой река замерзает. 冬天河水结冰。"


@pytest.mark.parametrize("precision", ["auto", "bfloat16"])
def test_fast_vectors_match_float32(either_chunker, precision):
    exact = either_chunker.replace(chunk_tokens=48)
    text = MIXED if precision == "auto" else MIXED[-400:]
    found = cosines(exact.replace(precision=precision).chunk(text), exact.chunk(text))
    assert found.mean() > 0.998
    assert found.min() > 0.99


@needs_int8
def test_int8_is_the_default_on_a_cpu(either_chunker):
    assert either_chunker.replace(precision="auto", device="cpu").encoder.runtime().precision == "int8"


def attention_errors(qkv, lengths, heads, reach=None, rotary=False):
    """For each token, how far the kernel is from torch, in units of the error that rounding is expected to cause."""
    from lc_integrations.encoders.local.tuned.float_steps import FloatSteps
    from lc_integrations.encoders.local.tuned.int8_steps import Int8Steps, Product
    from lc_integrations.encoders.local.tuned.lanes import HAS_VNNI
    from lc_integrations.encoders.local.tuned.packing import Attention, Packing

    packing = Packing(lengths, qkv.device)
    angles = packing.positions[:, None] * torch.rand(qkv.shape[1] // 6 // heads)
    attention = Attention(heads, reach, (angles.cos(), angles.sin()) if rotary else None)
    scales, bias = torch.rand(len(qkv)) + 0.5, torch.randn(qkv.shape[1])
    product = Product(((qkv - bias) / scales[:, None]).numpy(), scales.numpy(), bias.numpy())
    expected = FloatSteps("float32", qkv.device).attend(qkv, packing, attention)
    unit = expected.norm(dim=1).mean() * (0.01 if HAS_VNNI else 0.02)
    return (Int8Steps.attend(product, packing, attention) - expected).norm(dim=1) / unit


@needs_int8
@pytest.mark.parametrize("reach", [None, 64, 5])
@pytest.mark.parametrize(("rotary", "heads"), [(False, 2), (True, 2), (True, 4)])
def test_the_attention_kernel_matches_torch(reach, rotary, heads):
    torch.manual_seed(0)
    lengths = [333, 130, 65, 64, 33, 32, 7, 1]
    qkv = torch.randn(sum(lengths), 3 * 128) * (0.5 + torch.rand(sum(lengths), 1))
    errors = attention_errors(qkv, lengths, heads, reach, rotary)
    assert errors.mean() < 2
    assert errors.max() < 12


@needs_int8
@pytest.mark.parametrize(
    "oddity", ["keys share a large bias", "one key is huge", "a sink has no value", "one value is huge"]
)
def test_attention_keeps_its_precision_with_the_outliers_that_models_have(oddity):
    torch.manual_seed(0)
    qkv = torch.randn(150, 3, 64)
    if oddity == "keys share a large bias":
        qkv[:, 1, 5] += 300
    elif oddity == "one key is huge":
        qkv[:, 0, 0], qkv[75, 1, 0] = 1, -1000
    elif oddity == "a sink has no value":
        qkv[:, 0, 0], qkv[0, 1, 0], qkv[0, 2] = 8, 10, 0
    else:
        qkv[:, 0, 0], qkv[0, 1, 0] = 8, -10
        qkv[0, 2] *= 1000
    assert attention_errors(qkv.flatten(1), [150], 1).mean() < 3


@needs_int8
@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("key_heads", [1, 2, 3])
def test_heads_that_share_a_key_attend_as_if_each_had_a_copy(monkeypatch, key_heads, threads):
    from lc_integrations.encoders.local.tuned.fused_modules import _attend

    monkeypatch.setattr("torch.get_num_threads", lambda: threads)  # Four threads split a group.
    torch.manual_seed(0)
    query, shared = torch.randn(2, 6, 300, 64), torch.randn(2, 2, key_heads, 300, 64)
    copies = shared.repeat_interleave(6 // key_heads, 2)
    found, _ = _attend(None, query, *shared, None, is_causal=True, scaling=0.2)
    assert torch.equal(found, _attend(None, query, *copies, None, is_causal=True, scaling=0.2)[0])
    exact = torch.nn.functional.scaled_dot_product_attention(query, *copies, is_causal=True, scale=0.2)
    assert torch.cosine_similarity(found, exact.transpose(1, 2), -1).mean() > 0.999


@needs_int8
def test_attention_picks_a_key_however_large_the_scores():
    torch.manual_seed(0)
    qkv = torch.randn(100, 3, 64) * torch.tensor([300, 300, 1])[:, None]
    assert attention_errors(qkv.flatten(1), [100], 1).median() < 1


@needs_int8
def test_a_model_that_int8_would_change_keeps_floating_point(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("lc_integrations.encoders.local.tuned.conversion._LEAST_COSINE", 1.0)
    for _ in ("converted", "cached"):
        assert LateChunker(MINILM, device="cpu").encoder.runtime().precision != "int8"


@needs_int8
def test_a_damaged_or_unwritable_cache_is_no_obstacle(tmp_path, monkeypatch):
    def embed(cache):
        monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
        return LateChunker(MINILM, device="cpu").embed_queries(["owl"])

    expected = embed(tmp_path)
    [cached] = (tmp_path / "latechunk/int8").iterdir()
    os.truncate(cached, 100_000)
    assert np.allclose(embed(tmp_path), expected, atol=0.01)
    assert cached.stat().st_size > 100_000
    whole = cached.read_bytes()
    middle = len(whole) // 2
    cached.unlink()
    cached.write_bytes(whole[:middle] + bytes(4096) + whole[middle + 4096 :])
    assert np.array_equal(embed(tmp_path), expected)
    assert cached.read_bytes() == whole
    monkeypatch.setattr("torch.__version__", "2.99.0")
    embed(tmp_path)
    assert len(list(cached.parent.iterdir())) == 2
    assert np.allclose(embed(cached), expected, atol=0.01)


@needs_int8
def test_concurrent_first_starts_on_avx2_give_vectors_that_any_machine_can_search(tmp_path, chunker):
    script = f"""
import lc_integrations
chunker = lc_integrations.LateChunker({MINILM!r}, chunk_tokens=32, device="cpu")
assert chunker.encoder.runtime().precision == "int8"
print([chunk.vector.tolist() for chunk in chunker.chunk({MIXED!r})])
"""
    avx2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    environment = os.environ | avx2 | {"XDG_CACHE_HOME": str(tmp_path), "OMP_NUM_THREADS": "1"}
    starts = [
        subprocess.Popen([sys.executable, "-c", script], env=environment, stdout=subprocess.PIPE)
        for _ in "ab"
    ]
    exact = np.array([chunk.vector for chunk in chunker.chunk(MIXED)])
    for start in starts:
        assert (np.array(json.loads(start.communicate()[0])) * exact).sum(1).mean() > 0.998
    assert len(list((tmp_path / "latechunk/int8").iterdir())) == 1


@needs_int8
def test_the_widest_heads_do_not_overflow_the_kernel_s_sums():
    assert attention_errors(torch.ones(2, 3 * 512) * torch.tensor([[1], [-1]]), [2], 1).max() < 1


SHAPE = {"vocab_size": 30522, "hidden_size": 384, "intermediate_size": 64, "num_hidden_layers": 2}
SHAPE |= {"num_attention_heads": 4, "max_position_embeddings": 514, "initializer_range": 0.05}
TEXTS = [MIXED[:900], MIXED[:700], "An owl."]


def save_random(folder, kind, change=lambda module: None, **options):
    torch.manual_seed(0)
    module = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **SHAPE | options))
    with torch.no_grad():
        change(module)
    module.save_pretrained(folder)
    return LateChunker(folder, device="cpu")


def least_cosine_with_transformers(chunker):
    exact = SentenceTransformer(chunker.options.model, device="cpu").encode(TEXTS, normalize_embeddings=True)
    return (chunker.embed_texts(TEXTS) * exact).sum(1).min()


@pytest.mark.parametrize("kind", ["xlm-roberta", "mpnet"])
def test_bert_s_variants_run_on_our_own_pass(copy_model, kind):
    def strengthen_the_bias(module):
        if kind == "mpnet":
            module.encoder.relative_attention_bias.weight.mul_(60)

    chunker = save_random(copy_model(), kind, strengthen_the_bias)
    assert not chunker.encoder.runtime().pads
    assert least_cosine_with_transformers(chunker) > 0.999
    assert least_cosine_with_transformers(chunker.replace(precision="float32")) > 0.99999


@needs_int8
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("distilbert", {}),
        ("t5", {"d_ff": 64}),
        ("qwen3", {"num_key_value_heads": 2}),
        ("gemma3_text", {"num_key_value_heads": 2, "sliding_window": 16}),
    ],
)
def test_another_architecture_gets_our_int8_products(copy_model, kind, options):
    is_decoder = "num_key_value_heads" in options
    folder = copy_model({"1_Pooling/config.json": {"pooling_mode": "lasttoken" if is_decoder else "mean"}})
    chunker = save_random(folder, kind, **options)
    assert chunker.encoder.runtime().precision == "int8"
    assert (chunker.embed_texts(TEXTS) * chunker.replace(precision="float32").embed_texts(TEXTS)).sum(
        1
    ).min() > 0.998


@needs_int8
def test_only_a_sensitive_product_stays_in_floating_point(copy_model):
    def add_what_cancels_out(module):
        """Channels come in equal pairs, with large weights of opposite signs."""
        layer = module.encoder.layer[1]
        layer.intermediate.dense.weight[32:] = layer.intermediate.dense.weight[:32]
        large = torch.randn(384, 32) * 20
        layer.output.dense.weight += torch.cat([large, -large], 1) @ torch.eye(64).roll(1, 0)
        layer.intermediate.dense.weight.copy_(layer.intermediate.dense.weight.roll(-1, 0))

    chunker = save_random(copy_model(), "bert", add_what_cancels_out)
    modules = chunker.encoder.runtime().backbone.module.named_modules()
    in_float = [
        name for name, each in modules if getattr(each, "int8", True) is None and "pooler" not in name
    ]
    assert in_float == ["encoder.layer.1.output.dense"]
    assert least_cosine_with_transformers(chunker) > 0.998


@needs_int8
@pytest.mark.parametrize(
    ("precision", "missing"),
    [
        ("float32", "torch.ops.mkldnn._linear_pointwise"),
        ("auto", "torch.ops.onednn.qlinear_prepack"),
        ("auto", "lc_integrations.encoders.local.tuned.attention_kernel.attend"),
    ],
)
def test_without_a_private_operator_transformers_runs_the_model(chunker, monkeypatch, precision, missing):
    expected = chunker.chunk(MIXED)
    monkeypatch.setattr(missing, None)
    with pytest.warns(LateChunkingWarning, match="transformers runs"):
        found = LateChunker(MINILM, chunk_tokens=32, precision=precision, device="cpu").chunk(MIXED)
    assert cosines(found, expected).min() > 0.99
