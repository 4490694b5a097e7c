"""What the user asked of a chunker, the encoder for it, and the settings that follow from both."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lc_integrations.encoders import Encoder, Model
from lc_integrations.encoders.jina.encoder import SMALLEST_WINDOW, JinaEncoder
from lc_integrations.encoders.jina.service import MAX_TOKENS, NAME_PREFIX, JinaAPI
from lc_integrations.encoders.local.encoder import LocalEncoder
from lc_integrations.encoders.local.known import DEFAULT_MODEL
from lc_integrations.encoders.local.model import read_model
from lc_integrations.errors import LateChunkingError, ModelError, require_count
from lc_integrations.notes.writer import NoteWriter, as_writer
from lc_integrations.planning.methods import METHODS, lends_context, planner_version
from lc_integrations.support.digests import digest

_LOCAL_OPTIONS = ("precision", "device", "pooling", "query_prompt", "document_prompt", "trust_remote_code")
_BEST_WINDOWS = {"classic": 512, "blend": 512, "framed": 800, "contrast": 800}


@dataclass(frozen=True, kw_only=True)
class Options:
    """`LateChunker`'s arguments. `auto` and None leave the choice to the model."""

    model: str | JinaAPI
    splitter: Any
    chunk_tokens: int
    method: str
    window: int | None
    precision: str
    device: str | None
    context_keys: Sequence[str]
    notes: NoteWriter | None
    dimensions: int | None
    query_prompt: str | None
    document_prompt: str | None
    pooling: str | None
    trust_remote_code: bool

    def __post_init__(self) -> None:
        require_count("chunk_tokens", self.chunk_tokens)
        object.__setattr__(self, "model", _model_name(self.model))
        object.__setattr__(self, "notes", as_writer(self.notes))

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True)
class Settings:
    """Everything that shapes a vector."""

    fingerprint: str
    method: str
    window: int
    query_prompt: str
    document_prompt: str
    dimensions: int
    context_keys: tuple[str, ...]
    planner_version: int
    notes: str | None = None
    """The note writer's identity."""

    @property
    def lends_context(self) -> bool:
        return lends_context(self.method)

    def to_dict(self) -> dict[str, Any]:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        return given | {"context_keys": list(self.context_keys)}

    @cached_property
    def digest(self) -> str:
        return digest(self.to_dict())


def smallest_window(model: Model, method: str, prompt: str) -> int:
    """Room for text beside the prompt and, where a window holds frames, for two of context."""
    least_frame = model.tokenizer.frame_overhead(prompt) + 1
    return 3 * least_frame if method in ("framed", "contrast") else least_frame + least_frame // 4 + 5


def open_encoder(
    options: Options, other: Options | None = None, its_encoder: Encoder | None = None
) -> Encoder:
    """Where it can, it shares the model of the encoder that was opened for `other` options."""

    def unchanged(*names: str) -> bool:
        return other is not None and all(getattr(options, name) == getattr(other, name) for name in names)

    if isinstance(options.model, JinaAPI):
        _check_hosted(options)
        return JinaEncoder(options.model)
    if isinstance(its_encoder, LocalEncoder) and unchanged("model", "pooling", "trust_remote_code"):
        if unchanged("precision", "device"):
            return its_encoder
        model = its_encoder.model
    else:
        model = read_model(
            options.model, pooling=options.pooling, trust_remote_code=options.trust_remote_code
        )
    return LocalEncoder(model, options.precision, options.device)


def resolve_settings(model: Model, options: Options) -> Settings:
    def given(name: str, default: Any) -> Any:
        return default if getattr(options, name) is None else getattr(options, name)

    for name in ("query_prompt", "document_prompt"):
        if not isinstance(prompt := given(name, ""), str):
            raise LateChunkingError(f"{name} must be a string, not {prompt!r}.")
    method = options.method
    if method == "auto":
        method = model.method
    if not isinstance(method, str) or method not in METHODS:
        raise LateChunkingError(f"Unknown method {method!r}. Use auto, {', '.join(METHODS)}.")
    if method not in model.methods:
        raise ModelError(
            f"{model.name} pools a single token (CLS or the last), so it was not trained to give a vector for part "
            f"of a text, as {method!r} needs. Use auto, {' or '.join(model.methods)}, or a mean-pooling model."
        )
    measured = min(_BEST_WINDOWS.get(method, model.max_tokens), model.max_tokens)
    window = given("window", model.window if model.window and method == model.method else measured)
    document_prompt = given("document_prompt", model.document_prompt)
    require_count(
        f"For {model.name}, window",
        window,
        smallest_window(model, method, document_prompt),
        model.max_positions,
    )
    dimensions = given("dimensions", model.truncate_dim or model.dimensions)
    require_count(f"For {model.name}, dimensions", dimensions, 1, model.dimensions)
    keys = given("context_keys", ())
    if not isinstance(keys, Iterable):
        raise LateChunkingError(f'context_keys must be a list of keys, such as ["title"], not {keys!r}.')
    return Settings(
        fingerprint=model.fingerprint,
        method=method,
        window=int(window),
        query_prompt=given("query_prompt", model.query_prompt),
        document_prompt=document_prompt,
        dimensions=int(dimensions),
        context_keys=(keys,) if isinstance(keys, str) else tuple(keys),
        planner_version=planner_version(method),
        notes=options.notes.identity if options.notes else None,
    )


def _check_hosted(options: Options) -> None:
    """Refuses the options that the service cannot honour."""
    if options.method not in ("auto", "classic"):
        raise ModelError(
            f"Jina's API serves only the classic method, not {options.method!r}. "
            "Leave the method out, or use a local model."
        )
    for name in _LOCAL_OPTIONS:
        if getattr(options, name) and getattr(options, name) != "auto":
            raise ModelError(f"{name} is for local models, and Jina's API has no such choice. Leave it out.")
    if options.window is not None:
        require_count("For Jina's API, window", options.window, SMALLEST_WINDOW, MAX_TOKENS)


def _model_name(model: object) -> str | JinaAPI:
    if isinstance(model, JinaAPI):
        return model
    if isinstance(model, str) and model.startswith(NAME_PREFIX):
        raise ModelError(
            f"{model} runs on Jina's servers, and a name alone never sends text there. To send it, pass "
            f"model=JinaAPI({model.removeprefix(NAME_PREFIX)!r}), or --jina on the command line."
        )
    if not isinstance(model, str | os.PathLike):
        raise ModelError(
            f"Late chunking needs token states, and {type(model).__name__} gives one vector a text. "
            f"Pass a hub name or a model folder, such as model={DEFAULT_MODEL!r}."
        )
    folder = Path(model).expanduser()
    return str(folder.resolve() if str(model) and folder.is_dir() else model)
