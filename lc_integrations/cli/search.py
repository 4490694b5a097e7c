"""`latechunk search`."""

from __future__ import annotations

import gc
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lc_integrations.cli import model_options as m
from lc_integrations.cli import options as o
from lc_integrations.cli.terminal import say, say_json, say_passage, short_path, tell
from lc_integrations.errors import LateChunkingError

if TYPE_CHECKING:
    from lc_integrations.qdrant import Hit

_BOUNDS = {">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """A search is mostly imports and loading, whose objects all live to the end: it saves a fifth of the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@m.with_model_options(m.RUNNING | m.HOSTED)
@o.with_store
def search(
    query: Annotated[list[str], Argument(metavar="QUERY", help="What to look for.")],
    limit: Annotated[int, Option("--limit", "-n", min=1, help="How many hits.")] = 10,
    hybrid: Annotated[
        bool, Option("--hybrid/--dense", help="Match meaning and words, or meaning alone.")
    ] = True,
    rescore: Annotated[
        bool,
        Option(
            help="Match the best chunks again by their parts. --dense --no-rescore gives plain similarities."
        ),
    ] = True,
    where: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Filter by metadata; also <, <=, > and >=.")
    ] = None,
    paths: Annotated[
        list[str] | None,
        Option("--path", help="Search only this folder, file or glob, such as 'docs/**/*.md'."),
    ] = None,
    neighbours: Annotated[int, Option(min=0, help="Chunks to show on either side of a hit.")] = 0,
    per_document: Annotated[
        int | None, Option(min=1, help="Group by document, with this many hits each.")
    ] = None,
    as_json: o.AsJson = False,
    *,
    store: o.Store,
    given: dict[str, Any],
) -> None:
    """Find the chunks that best answer a query."""
    options = m.chunker_options(given)
    conditions = parse_conditions(where or [])
    with _without_garbage_collection(), store.open(options) as index:
        hits = index.search(
            " ".join(query),
            limit,
            where=conditions,
            paths=paths or None,
            hybrid=hybrid,
            rescore=rescore,
            neighbours=neighbours,
            per_document=per_document,
        )
    if not hits and not (conditions or paths):
        raise store.empty()
    if as_json:
        say_json([hit.to_dict(neighbours=bool(neighbours)) for hit in hits])
    elif hits:
        _show(hits)
    else:
        tell("No chunk passes the filter.")


def parse_conditions(texts: list[str]) -> dict[str, Any]:
    """Values given for one key are alternatives, and bounds for one key make a range."""
    from lc_integrations.readers import path_text

    conditions: dict[str, Any] = {}
    for text in texts:
        if not (parts := re.fullmatch(r"([^<>=!]+?)\s*(<=|>=|<|>|=)\s*(.*)", text)):
            raise LateChunkingError(f"--where takes KEY=VALUE or a bound such as 'year>=2020', not {text!r}.")
        key, operator, word = parts.groups()
        condition = conditions.setdefault(key, [] if operator == "=" else {})
        if isinstance(condition, list) != (operator == "="):
            raise LateChunkingError(f"--where has both values and bounds for {key!r}. Give one kind.")
        if operator == "=":
            # A shell cannot tell the number 7 from the string "7", so either matches.
            condition += dict.fromkeys([word, _typed(word)])
            if key == "source" and word:  # Hits show it without the current folder.
                condition.append(path_text(os.path.realpath(word)))
        else:
            condition[_BOUNDS[operator]] = _typed(word)
    return conditions


def _typed(word: str) -> str | float:
    return json.loads(word) if re.fullmatch(r"true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?", word) else word


def _show(hits: list[Hit]) -> None:
    for rank, hit in enumerate(hits, start=1):
        say(f"{rank}. {_origin(hit)}  {hit.score:.3f}", bold=True)
        for chunk in hit.before:
            say_passage(chunk.text, indent=" | ")
        say_passage(hit.text, indent="   ", marked=(hit.match[0] - hit.start, hit.match[1] - hit.start))
        for chunk in hit.after:
            say_passage(chunk.text, indent=" | ")
        say()


def _origin(hit: Hit) -> str:
    section = hit.metadata.get("section")
    return short_path(hit.location) + (f"  {section}" if section else "")
