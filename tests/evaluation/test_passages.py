import re

from hypothesis import given
from hypothesis import strategies as st

from lc_integrations.evaluation.passages import find_passages, fold

UNCASED = st.text("水泵🦩", min_size=1, max_size=30)


@given(st.lists(UNCASED.map(lambda text: text[:4]), max_size=5), st.lists(UNCASED, max_size=3))
def test_one_pass_finds_what_searching_for_each_passage_would(passages, texts):
    found = find_passages(passages, texts, most=3)
    for passage in passages:
        spans = [[match.span() for match in re.finditer(passage, text)][:3] for text in texts]
        assert found[passage] == {position: some for position, some in enumerate(spans) if some}


def test_passages_that_open_alike_are_told_apart():
    first, second, absent = (f"{'The same long opening words. ' * 4}{end}" for end in ("Oak", "Elm", "Ash"))
    found = find_passages(map(fold, [first, second, absent]), [second, first], most=3)
    assert list(found.values()) == [{1: [(0, len(first))]}, {0: [(0, len(second))]}, {}]
