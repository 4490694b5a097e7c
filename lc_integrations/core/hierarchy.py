"""Find the nodes of a LlamaIndex parser in their source, without importing the library.

The parsers' own offsets are wrong on repeated text, and relative to the parent in a hierarchy.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeAlias

from lc_integrations.core.documents import Span
from lc_integrations.core.locate import locate

Families: TypeAlias = dict[str | None, list[Any]]
"""The children of each node, by its id; the top level is under None."""


def families_of(nodes: Sequence[Any]) -> Families:
    ids = {node.id_ for node in nodes}
    families: Families = defaultdict(list)
    for node in nodes:
        parent = node.parent_node
        families[parent.node_id if parent and parent.node_id in ids else None].append(node)
    return dict(families)


def leaves(families: Families, parent: str | None = None) -> list[Any]:
    return [leaf for child in families.get(parent, ()) for leaf in leaves(families, child.id_) or [child]]


def locate_nodes(text: str, families: Families, max_overlap: int | None = None) -> dict[str, Span] | None:
    """The span of each node by its id, each within its parent's; or None if one is not there."""
    spans: dict[str, Span] = {}
    waiting: list[tuple[str | None, Span]] = [(None, (0, len(text)))]
    while waiting:
        parent, (left, right) = waiting.pop()
        children = families.get(parent, [])
        found = locate(text[left:right], [child.get_content() for child in children], max_overlap=max_overlap)
        if found is None:
            return None
        for child, (start, end) in zip(children, found, strict=True):
            spans[child.id_] = left + start, left + end
            if child.id_ in families:
                waiting.append((child.id_, spans[child.id_]))
    return spans
