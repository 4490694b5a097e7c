"""Everything that shapes a vector, once `auto` and the model's defaults are resolved."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from lc_integrations.core.planners import METHODS, PLANNER_VERSION
from lc_integrations.digests import digest
from lc_integrations.encoders.model import Model
from lc_integrations.errors import LateChunkingError, require_count

_BEST_WINDOWS = {"classic": 512, "blend": 512, "framed": 800, "contrast": 800}


@dataclass(frozen=True)
class Settings:
    fingerprint: str
    method: str
    window: int
    query_prompt: str
    document_prompt: str
    dimensions: int
    context_keys: tuple[str, ...]
    planner_version: int = PLANNER_VERSION
    notes: str | None = None
    """The note writer's identity."""

    def to_dict(self) -> dict[str, Any]:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        return given | {"context_keys": list(self.context_keys)}

    @cached_property
    def digest(self) -> str:
        return digest(self.to_dict())


def smallest_window(model: Model, method: str, prompt: str) -> int:
    """Room for text beside the prompt and, where a window holds frames, for one of context on each side."""
    least_frame = model.tokenizer.frame_overhead(prompt) + 1
    return 3 * least_frame if method in ("framed", "contrast") else least_frame + least_frame // 4 + 5


def resolve_settings(model: Model, options: Mapping[str, Any]) -> Settings:
    def given(name: str, default: Any) -> Any:
        return default if options[name] is None else options[name]

    for name in ("query_prompt", "document_prompt"):
        if not isinstance(options[name], str | None):
            raise LateChunkingError(f"{name} must be a string, not {options[name]!r}.")
    method = options["method"]
    if method == "auto":
        method = model.method
    if not isinstance(method, str) or method not in METHODS:
        raise LateChunkingError(f"Unknown method {method!r}. Use auto, {', '.join(METHODS)}.")
    measured = min(_BEST_WINDOWS.get(method, model.max_tokens), model.max_tokens)
    window = given("window", model.window if model.window and method == model.method else measured)
    document_prompt = given("document_prompt", model.document_prompt)
    require_count(
        f"For {model.name}, window",
        window,
        smallest_window(model, method, document_prompt),
        model.max_positions,
    )
    dimensions = given("dimensions", model.dimensions)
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
        notes=options["notes"] and options["notes"].identity,
    )
