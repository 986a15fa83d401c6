import functools

import numpy as np
import pytest

from quoth_edge.events import Level, Utterance
from quoth_edge.models import Models
from quoth_edge.pipeline import Pipeline
from quoth_edge.profile import Profile
from support.speech import Samples


@pytest.fixture(scope="session")
def load(bundle):
    """Whisper is the slow part and gives the same words for the same samples, so it hears them once a session."""

    @functools.cache
    def loaded(recogniser):
        models = Models.load(bundle, recogniser)
        real = models.recogniser.recognise
        once = functools.cache(lambda raw, *languages: real(np.frombuffer(raw, np.float32), *languages))
        models.recogniser.recognise = lambda samples, *languages: once(samples.tobytes(), *languages)
        return models

    return loaded


@pytest.fixture
def models(load):
    return load("onnx")


@pytest.fixture(params=["onnx", "faster-whisper"])
def either(load, request):
    return load(request.param)


@pytest.fixture
def profile(tmp_path):
    return Profile(tmp_path / "profile", "home")


@pytest.fixture
def events():
    """All that `hear` was told, except levels."""
    return []


@pytest.fixture
def hear(models, profile, events):
    """Runs a new pipeline over samples or a source, and gives the utterances."""

    def run(heard, models=models, profile=profile, language=None):
        source = heard if hasattr(heard, "chunks") else Samples(heard, key=f"samples-{len(events)}")
        before = len(events)
        pipeline = Pipeline(models, profile, lambda event: isinstance(event, Level) or events.append(event), language)
        pipeline.run(source, again=True)
        return [event for event in events[before:] if isinstance(event, Utterance)]

    return run
