import asyncio

import pytest
from langchain_classic.embeddings import CacheBackedEmbeddings
from langchain_core.stores import InMemoryByteStore, InMemoryStore

from lc_integrations import LateChunkingError
from tests.adapter_support import BERLIN, FERN, SHARED, assert_same

pytestmark = pytest.mark.filterwarnings("ignore:Using default key encoder")

CACHES = {
    "default": lambda model, store: CacheBackedEmbeddings.from_bytes_store(model, store),
    "batched": lambda model, store: CacheBackedEmbeddings.from_bytes_store(
        model, store, namespace="mine", key_encoder="sha256", batch_size=3
    ),
    "plain store": CacheBackedEmbeddings,
}


@pytest.mark.parametrize("in_a_loop", [False, True])
@pytest.mark.parametrize("make", CACHES.values(), ids=CACHES)
def test_a_cache_keyed_by_text_keeps_documents_apart(
    make, in_a_loop, chunker, embeddings, splitter, expected
):
    store = InMemoryStore()

    def embed_with_a_new_cache():
        cache = make(embeddings, store)
        call = (
            (lambda texts: asyncio.run(cache.aembed_documents(texts))) if in_a_loop else cache.embed_documents
        )
        return [row for text in (BERLIN, FERN) for row in call(splitter.split_text(text))]

    assert_same(embed_with_a_new_cache(), expected)
    before = chunker.encoder.tokens_encoded
    assert_same(embed_with_a_new_cache(), expected)
    assert chunker.encoder.tokens_encoded == before


def test_a_vector_cached_by_text_alone_is_refused(embeddings, splitter):
    store = InMemoryByteStore()
    CacheBackedEmbeddings.from_bytes_store(embeddings.standalone(), store).embed_documents([SHARED])
    with pytest.raises(LateChunkingError, match="new namespace"):
        CacheBackedEmbeddings.from_bytes_store(embeddings, store).embed_documents(splitter.split_text(FERN))


def test_keys_that_know_the_document_are_left_alone(embeddings, splitter):
    store, texts = InMemoryByteStore(), splitter.split_text(FERN)
    cache = CacheBackedEmbeddings.from_bytes_store(embeddings, store, key_encoder=embeddings.cache_key)
    cache.embed_documents(texts)
    assert list(store.yield_keys()) == list(map(embeddings.cache_key, texts))
