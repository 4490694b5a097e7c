import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense

from lc_integrations import LateChunker
from lc_integrations.errors import ModelError
from tests.conftest import MINILM
from tests.encoders.reference import TEXTS, assert_matches_sentence_transformers

POOLING = "1_Pooling/config.json"
SAVED = "config_sentence_transformers.json"
JINA_V2 = {"AutoModel": "jinaai/jina-bert-implementation--modeling_bert.JinaBertModel"}
JINA_V3 = {"AutoModel": "jinaai/xlm-roberta-flash-implementation--modeling_lora.XLMRobertaLoRA"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({POOLING: {"pooling_mode_max_tokens": True}}, "mean and max pooling"),
        ({POOLING: {"pooling_mode": "lasttoken"}}, "trained with lasttoken pooling, not mean"),
        ({"config.json": {"auto_map": JINA_V2}}, "written for transformers 4"),
        ({"config.json": {"auto_map": JINA_V3}}, "written for transformers 4"),
        ({"config.json": {"is_decoder": True}}, "causal"),
        ({"config.json": {"auto_map": {"AutoModel": "own.Model"}}}, "trust_remote_code=True"),
        ({"config.json": None}, "config.json is missing"),
        ({"model.safetensors": None}, "no weights"),
        ({"tokenizer.json": None, "vocab.txt": None}, "tokenizer"),
    ],
)
def test_unsuitable_models_are_refused_with_the_reason(copy_model, changes, message):
    with pytest.raises(ModelError, match=message):
        LateChunker(copy_model(changes), pooling="mean")


def test_undeclared_pooling_must_be_named(copy_model, chunker):
    folder = copy_model({"modules.json": None})
    with pytest.raises(ModelError, match='pooling="mean"'):
        LateChunker(folder)
    assert LateChunker(folder, pooling="mean").settings.fingerprint == chunker.settings.fingerprint


def test_auto_follows_the_method_that_a_folder_records(copy_model):
    folder = copy_model()
    (folder / "late_chunking.json").write_text('{"method": "framed", "window": 384}')
    settings = LateChunker(folder).settings
    assert (settings.method, settings.window) == ("framed", 384)
    assert LateChunker(folder, method="classic").settings.window == 256


def test_a_missing_model(tmp_path):
    with pytest.raises(ModelError, match="not a folder and could not be downloaded"):
        LateChunker(tmp_path / "nothing")


def test_a_cut_off_download(copy_model):
    folder = copy_model()
    os.truncate(folder / "model.safetensors", 1_000_000)
    with pytest.raises(ModelError, match="damaged"):
        LateChunker(folder)


def test_a_renamed_copy_keeps_its_prompts_offline(copy_model):
    script = "import sys, lc_integrations; print(lc_integrations.LateChunker(sys.argv[1]).settings)"
    command = [sys.executable, "-c", script, copy_model(name="intfloat/e5-small-v2")]
    printed = subprocess.check_output(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}, text=True)
    assert "query_prompt='query: ', document_prompt='passage: '" in printed


def test_the_fingerprint_follows_content(tmp_path, chunker):
    SentenceTransformer(MINILM, device="cpu").save(str(tmp_path), create_model_card=False)
    assert LateChunker(tmp_path).settings == chunker.settings
    weights = {name: tensor.clone() for name, tensor in load_file(tmp_path / "model.safetensors").items()}
    weights["embeddings.word_embeddings.weight"][-1, -1] += 0.01
    save_file(weights, tmp_path / "model.safetensors")
    assert LateChunker(tmp_path).settings.fingerprint != chunker.settings.fingerprint
    assert LateChunker(tmp_path).settings.method == "neighbours", "an unmeasured model gets the safest method"


@pytest.mark.parametrize("include_prompt", [True, False])
def test_the_model_s_own_prompts(copy_model, include_prompt):
    prompts = {"prompts": {"query": "find: ", "document": "keep this: "}}
    changes = {SAVED: prompts, POOLING: {"include_prompt": include_prompt}}
    assert_matches_sentence_transformers(copy_model(changes))


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        (
            {"prompts": {"query": "", "document": "", "search_query": "q ", "search_document": "d "}},
            ("q ", "d "),
        ),
        ({"prompts": {"query": "q ", "document": ""}, "default_prompt_name": "query"}, ("q ", "")),
        ({"prompts": {"retrieval": "r "}, "default_prompt_name": "retrieval"}, ("r ", "r ")),
    ],
)
def test_prompts_are_found_by_name(copy_model, saved, expected):
    settings = LateChunker(copy_model({SAVED: saved})).settings
    assert (settings.query_prompt, settings.document_prompt) == expected


@pytest.mark.parametrize(
    ("folder", "origin", "card", "prompt"),
    [
        ("intfloat_multilingual-e5-large", "", "", "query: "),
        ("models--intfloat--e5-base-v2/snapshots/1a2b", "", "", "query: "),
        ("model", "intfloat/e5-large", "", "query: "),
        ("model", "", "---\ntags: []\n---\n# nomic-embed-text-v1.5: Resizable", "search_query: "),
        ("multilingual-e5-large-instruct", "", "# Like e5-base", ""),
    ],
)
def test_a_copy_of_a_model_that_declares_no_prompts_gets_them(
    copy_model, tmp_path, folder, origin, card, prompt
):
    copy = copy_model(
        {"config.json": {"_name_or_path": origin}, SAVED: {"prompts": {"query": "", "document": ""}}}
    )
    (copy / "README.md").write_text(card)
    assert LateChunker(shutil.move(copy, tmp_path / folder)).settings.query_prompt == prompt


def test_a_saved_truncate_dim_is_the_default(copy_model):
    folder = copy_model({SAVED: {"truncate_dim": 64}})
    assert_matches_sentence_transformers(folder)
    assert LateChunker(folder, dimensions=384).dimensions == 384


@pytest.mark.parametrize(("similarity", "normalises"), [("dot", True), ("dot", False), ("euclidean", False)])
def test_a_model_with_another_similarity_keeps_its_vectors_lengths(tmp_path, similarity, normalises):
    modules = list(SentenceTransformer(MINILM, device="cpu"))[: 2 + normalises]
    theirs = SentenceTransformer(modules=modules, similarity_fn_name=similarity)
    theirs.save(str(tmp_path), create_model_card=False)
    ours = LateChunker(tmp_path, precision="float32")
    assert np.allclose(ours.embed_texts(TEXTS), theirs.encode(TEXTS), atol=1e-4)
    lengths = np.linalg.norm(ours.embed_chunks(TEXTS), axis=1)
    assert np.allclose(lengths, np.linalg.norm(theirs.encode(TEXTS), axis=1), rtol=1e-3)


@pytest.mark.parametrize("dimensions", [None, 16])
def test_projection_layers_and_shorter_vectors(tmp_path, dimensions):
    model = SentenceTransformer(MINILM, device="cpu")
    torch.manual_seed(0)
    SentenceTransformer(modules=[model[0], model[1], Dense(384, 48)]).save(
        str(tmp_path), create_model_card=False
    )
    assert_matches_sentence_transformers(tmp_path, dimensions=dimensions)


def test_another_architecture_runs_through_transformers(copy_model):
    folder = copy_model()
    torch.manual_seed(0)
    config = transformers.DistilBertConfig(dim=384, n_layers=1, n_heads=6, hidden_dim=64)
    transformers.DistilBertModel(config).save_pretrained(folder)
    assert_matches_sentence_transformers(folder)
    texts = [*TEXTS, TEXTS[1] + " Yes."]
    padded = LateChunker(folder).embed_texts(texts)
    exact = LateChunker(folder, precision="float32")
    assert (padded * np.concatenate([exact.embed_texts([text]) for text in texts])).sum(1).min() > 0.999


def test_the_default_model_keeps_its_fingerprint_when_transformers_saves_its_configuration(
    copy_model, default_chunker
):
    folder = copy_model(name=default_chunker.encoder.model.name)
    transformers.AutoConfig.from_pretrained(folder).save_pretrained(folder)
    assert LateChunker(folder).settings == default_chunker.settings
