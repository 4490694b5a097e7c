"""Plans for the hosted encoder, whose windows are requests."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from lc_integrations.core.documents import Document, Span
from lc_integrations.core.hosted_requests import plan_alone, plan_groups
from lc_integrations.core.planning import OnError, Planned, Planning, StoredVectors
from lc_integrations.core.text import TokenizedText
from lc_integrations.encoders.hosted.encoder import DocumentPlan
from lc_integrations.encoders.hosted.service import MAX_TOKENS
from lc_integrations.encoders.plans import Plan
from lc_integrations.strings import encodable


class HostedPlanning(Planning):
    def documents(
        self,
        documents: Iterable[Document],
        split: Callable[[TokenizedText], list[Span]],
        stored_vectors: StoredVectors | None,
        fail: OnError,
    ) -> Iterator[tuple[Planned, Plan]]:
        for planned, plan in super().documents(documents, split, stored_vectors, fail):
            yield planned, DocumentPlan(plan.windows, plan.chunks, refuse=partial(fail, planned.document))

    def texts(self, texts: Sequence[str], prompt: str) -> Iterator[tuple[None, Plan]]:
        return ((None, plan_alone(self.source(text, prompt).text, MAX_TOKENS)) for text in texts)

    def _windows(self, source: TokenizedText, spans: list[Span]) -> Plan:
        return plan_groups(source.text, spans, encodable(source.prompt), self.settings.window)
