"""What callers rely on when the pool splits their texts into batches."""

import random

import numpy as np
import pytest

from quoth_server.domain.errors import ServiceError
from quoth_server.domain.model_specs import EmbedderSpec
from quoth_server.models.embedder_pool import EmbedderPool
from quoth_server.models.interface import RuntimeInfo

SEEDS = range(20)
DIMENSIONS = 16
MAX_INPUTS_PER_REQUEST = 2_048  # The usual limit of an embeddings endpoint.


class RecordingEmbedder:
    """Gives each text a vector of its own, of any length, and keeps the batches that it is given."""

    def __init__(self, batch_bytes, workers):
        self.runtime_info = RuntimeInfo("test", "cpu", "", workers, batch_bytes)
        self.batches = []

    def embed(self, texts, *, query):
        self.batches.append(list(texts))
        if "broken" in texts:
            return np.zeros((len(texts), DIMENSIONS), np.float32)
        return np.array([vector_of(text) for text in texts], np.float32)

    def close(self):
        pass


def vector_of(text):
    rng = random.Random(text)
    return [rng.gauss(0, 5) for _ in range(DIMENSIONS)]


def random_texts(seed):
    """Mostly short texts among some long ones, in several scripts, with repeats."""
    rng = random.Random(seed)
    texts = []
    for _ in range(rng.randint(200, 600)):
        length = min(int(rng.lognormvariate(3.5, 1.2)), 800)
        alphabet = rng.choice(["abc de", "abc de", "åøü ", "锅炉检修", "🙂🙃"])
        texts.append("".join(rng.choices(alphabet, k=length)))
    return texts + rng.sample(texts, 20)


async def embed(texts, batch_bytes, *, prefix="", urgent=False):
    """Return the pool's vectors for some texts, and the batches that reached the model."""
    embedder = RecordingEmbedder(batch_bytes, workers=4)
    pool = EmbedderPool(embedder, EmbedderSpec("test", document_prefix=prefix))
    embedder.batches.clear()  # Those with which the pool tried the model out.
    try:
        return await pool.embed_documents(texts, urgent=urgent), embedder.batches
    finally:
        pool.close()


def padded_bytes(batch):
    return len(batch) * max(len(text.encode()) for text in batch)


@pytest.mark.parametrize("urgent", [False, True], ids=["bulk", "urgent"])
@pytest.mark.parametrize("seed", SEEDS)
async def test_each_text_is_embedded_once_with_its_prefix_and_comes_back_in_its_place(seed, urgent):
    texts = random_texts(seed)
    vectors, batches = await embed(texts, batch_bytes=1_000, prefix="D: ", urgent=urgent)

    prefixed = [f"D: {text}" for text in texts]
    assert sorted(text for batch in batches for text in batch) == sorted(prefixed)
    expected = np.array([vector_of(text) for text in prefixed])
    np.testing.assert_allclose(vectors, expected / np.linalg.norm(expected, axis=1, keepdims=True), atol=1e-6)


@pytest.mark.parametrize("batch_bytes", [100, 1_000, 16_000])
@pytest.mark.parametrize("seed", SEEDS)
async def test_no_batch_is_over_the_limit_once_padded_unless_it_is_one_text(seed, batch_bytes):
    _, batches = await embed(random_texts(seed), batch_bytes)
    assert any(len(batch) > 1 for batch in batches)
    assert [batch for batch in batches if len(batch) > 1 and padded_bytes(batch) > batch_bytes] == []


@pytest.mark.parametrize("seed", SEEDS)
async def test_little_is_padding_and_batches_are_not_needlessly_small(seed):
    texts = random_texts(seed)
    batch_bytes = 1_000
    _, batches = await embed(texts, batch_bytes)

    text_bytes = sum(len(text.encode()) for text in texts)
    assert sum(map(padded_bytes, batches)) <= 1.15 * text_bytes
    assert len(batches) <= 2 * text_bytes / batch_bytes


async def test_the_shortest_texts_stay_within_an_endpoints_limit_on_inputs():
    _, batches = await embed([""] * 5_000, batch_bytes=16_000)
    assert sum(map(len, batches)) == 5_000
    assert max(map(len, batches)) <= MAX_INPUTS_PER_REQUEST


async def test_no_texts_give_no_vectors_and_no_call():
    vectors, batches = await embed([], batch_bytes=1_000)
    assert vectors.shape == (0, DIMENSIONS)
    assert batches == []


async def test_one_bad_batch_fails_the_whole_call():
    with pytest.raises(ServiceError, match="check the model"):
        await embed([*random_texts(0), "broken"], batch_bytes=1_000)
