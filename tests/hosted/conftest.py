import pytest

from lc_integrations import LateChunker
from lc_integrations.hosted import JinaAPI
from lc_integrations.retries import Retries
from tests.hosted.stand_in import serve_embeddings


@pytest.fixture
def service(monkeypatch):
    with serve_embeddings(monkeypatch) as server:
        yield server


@pytest.fixture
def api(service):
    return JinaAPI(url=service.url, retries=Retries(attempts=4, first_wait=0.001))


@pytest.fixture
def hosted(api):
    return LateChunker(api, chunk_tokens=32, dimensions=256)
