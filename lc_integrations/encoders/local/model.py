"""What a model needs (prompts, pooling, length), read from its files without loading its weights."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lc_integrations.encoders import Model
from lc_integrations.encoders.local.configuration import essentials, first_position, has_tuned_pass
from lc_integrations.encoders.local.hub import model_folder, read_json, weight_files, weights_digest
from lc_integrations.encoders.local.known import DEFAULT_MODEL, known_model, known_prompts
from lc_integrations.encoders.local.prompts import ChatTemplate, declared_prompts, names_of_copy
from lc_integrations.errors import ModelError
from lc_integrations.planning.methods import POOLINGS, methods_for
from lc_integrations.scoring.ranking import Weights
from lc_integrations.scoring.similarity import SIMILARITIES
from lc_integrations.support.digests import digest
from lc_integrations.tokens import Tokenizer

METHOD_FILE = "late_chunking.json"
"""In a model folder, names the method and window that the model was trained for."""
SETTINGS_FILE = "config_sentence_transformers.json"

_MEND = f"Use another model, such as {DEFAULT_MODEL}."
_LONGEST_DEFAULT_WINDOW = 8192
_CODE_FOR_TRANSFORMERS_4 = ("jinaai/jina-bert-", "jinaai/xlm-roberta-flash-implementation")


@dataclass(frozen=True, eq=False, kw_only=True)
class LocalModel(Model):
    root: Path
    folder: Path
    """The transformer's, which is `root` or lies in it."""
    config: dict[str, Any]
    pooling: str
    pools_prompt: bool
    projections: tuple[tuple[str, Path], ...]
    """The sentence-transformers modules that follow pooling: class path and folder."""
    chat_template: ChatTemplate | None
    trust_remote_code: bool

    @property
    def is_tuned(self) -> bool:
        return has_tuned_pass(self.config) and (self.folder / "model.safetensors").exists()


def causal_error(name: str) -> ModelError:
    return ModelError(
        f"{name} is a causal model: its tokens cannot see the text after them, so only the last one can stand "
        f'for a text. If it was trained for that, pass pooling="lasttoken". Otherwise use {DEFAULT_MODEL}.'
    )


def read_model(name: str, *, pooling: str | None = None, trust_remote_code: bool = False) -> LocalModel:
    """Describe a model, refusing one that cannot be used before its weights are downloaded."""
    root = model_folder(name, weights=False)
    modules = [(module["type"], module["path"]) for module in read_json(root / "modules.json")]
    transformer_path = modules[0][1] if modules else ""
    config = read_json(root / transformer_path / "config.json")
    _check_architecture(name, config, trust_remote_code)
    pooling_at = next((i for i, (kind, _) in enumerate(modules) if kind.endswith(".Pooling")), None)
    pooling_config = {} if pooling_at is None else read_json(root / modules[pooling_at][1] / "config.json")
    pooling = _pooling(name, config, pooling_config, pooling)
    after_pooling = [] if pooling_at is None else modules[pooling_at + 1 :]
    if pooling_at not in (None, 1) or any(
        not kind.startswith("sentence_transformers.") for kind, _ in after_pooling
    ):
        raise ModelError(f"{name} has custom layers around its pooling, which are not supported. {_MEND}")

    root = model_folder(name, code=trust_remote_code)
    is_folder, folder = Path(name).expanduser().is_dir(), root / transformer_path
    if not weight_files(folder):
        raise ModelError(f"{name} has no weights (model.safetensors). Download or copy the model again.")
    projections = tuple((kind, root / path) for kind, path in after_pooling)
    while projections and projections[-1][0].endswith(".Normalize"):
        projections = projections[:-1]
    weights = weights_digest([folder, *(path for _, path in projections)])
    revision = None if is_folder else root.name
    name = name if is_folder else name.partition("@")[0]
    known = known_model(name, weights, pooling)
    saved, trained = read_json(root / SETTINGS_FILE), read_json(root / METHOD_FILE)
    module_config = read_json(folder / "sentence_bert_config.json")
    tokenizer = Tokenizer(folder, lower_case=module_config.get("do_lower_case", False))
    prompts = declared_prompts(saved)
    # sentence-transformers saves two empty prompts for a model that declares none.
    if not (any(prompts) or trained):
        prompts = known_prompts(known.name, *(names_of_copy(root, config) if is_folder else [name]))
    pools_prompt = pooling_config.get("include_prompt", True)
    activations = [read_json(path / "config.json").get("activation_function") for _, path in projections]
    configuration = digest(essentials(config), pools_prompt, activations)
    weights_fingerprint = digest(weights, tokenizer.fingerprint, *[pooling] * (pooling != "mean"))
    config = config | config.get("text_config", {})
    dimensions = _dimensions(config, pooling_config, projections)
    max_positions = _max_positions(config)
    tokenizer_limit = read_json(folder / "tokenizer_config.json").get("model_max_length", max_positions)
    max_tokens = module_config.get("max_seq_length") or min(tokenizer_limit, _LONGEST_DEFAULT_WINDOW)
    is_chat = pooling == "lasttoken" and "message" in module_config.get("modality_config", {})
    return LocalModel(
        name=name,
        revision=revision,
        root=root,
        folder=folder,
        config=config,
        tokenizer=tokenizer,
        fingerprint=digest(weights_fingerprint, configuration),
        weights_fingerprint=weights_fingerprint,
        query_prompt=prompts[0],
        document_prompt=prompts[1],
        chat_template=ChatTemplate(folder, tokenizer, module_config) if is_chat else None,
        pooling=pooling,
        pools_prompt=pools_prompt,
        projections=projections,
        dimensions=dimensions,
        truncate_dim=min(saved.get("truncate_dim") or dimensions, dimensions),
        similarity="cosine" if len(projections) < len(after_pooling) else _similarity(saved),
        max_tokens=min(int(max_tokens), max_positions),
        max_positions=max_positions,
        trust_remote_code=trust_remote_code,
        methods=methods_for(pooling),
        method=trained.get("method", known.method),
        window=trained.get("window"),
        weights=Weights(**trained["weights"]) if "weights" in trained else known.search_weights,
        english_only=trained.get("english_only", known.english_only),
    )


def _check_architecture(name: str, config: dict[str, Any], trust_remote_code: bool) -> None:
    if not config:
        raise ModelError(f"{name} holds no transformer (its config.json is missing). {_MEND}")
    code = config.get("auto_map", {}).get("AutoModel", "")
    if code.startswith(_CODE_FOR_TRANSFORMERS_4):
        raise ModelError(
            f"{name} runs its own Python code, which was written for transformers 4, and this package needs "
            f"transformers 5. {_MEND} Jina's API serves jina-embeddings-v3: see JinaAPI, or --jina."
        )
    if "model_type" not in config:
        raise ModelError(f"{name} does not name its architecture (model_type in its config.json). {_MEND}")
    if code and not trust_remote_code:
        raise ModelError(f"{name} runs its own Python code. If you trust it, pass trust_remote_code=True.")


def _pooling(name: str, config: dict[str, Any], declared: dict[str, Any], named: str | None) -> str:
    if named not in (None, *POOLINGS):
        raise ModelError(f"There is no pooling {named!r}. Use one of: {', '.join(POOLINGS)}.")
    modes = declared.get("pooling_mode") or [
        key.removeprefix("pooling_mode_")
        for key, on in declared.items()
        if key.startswith("pooling_mode_") and on
    ]
    modes = [modes] if isinstance(modes, str) else modes
    mode = " and ".join(each.removesuffix("_tokens").removesuffix("_token") for each in modes) or named
    if mode is None:
        if any(kind.endswith(("CausalLM", "LMHeadModel")) for kind in config.get("architectures") or ()):
            raise causal_error(name)
        raise ModelError(
            f'{name} declares no pooling. Name the one it was trained with: pooling="mean", "cls" or "lasttoken". '
            f"If it was not trained to embed, use a model that was, such as {DEFAULT_MODEL}."
        )
    if mode not in POOLINGS:
        raise ModelError(f"{name} uses {mode} pooling. Only mean, CLS and last-token pooling work. {_MEND}")
    if named not in (None, mode):
        raise ModelError(f"{name} was trained with {mode} pooling, not {named}. Leave the pooling out.")
    return mode


def _similarity(saved: dict[str, Any]) -> str:
    """For a model that does not normalise its vectors. Among unit vectors, the cosine stands for them all."""
    similarity = str(saved.get("similarity_fn_name")).removesuffix("_product")
    return similarity if similarity in SIMILARITIES else "cosine"


def _dimensions(
    config: dict[str, Any], pooling_config: dict[str, Any], projections: tuple[tuple[str, Path], ...]
) -> int:
    dimensions = pooling_config.get("embedding_dimension") or config.get("hidden_size") or config.get("dim")
    dimensions = pooling_config.get("word_embedding_dimension", dimensions)
    for _, path in projections:
        dimensions = read_json(path / "config.json").get("out_features", dimensions)
    return dimensions or config["d_model"]


def _max_positions(config: dict[str, Any]) -> int:
    positions = config.get("max_position_embeddings") or config.get("n_positions") or _LONGEST_DEFAULT_WINDOW
    return positions - first_position(config)
