"""Fit the classifiers of facts to the labelled examples, with turns of real chat as examples of what is ordinary."""

import itertools
import random
from collections.abc import Sequence

from quoth_server.classifiers.fact_classifiers import FRAMES, ChangeLabel, FactClassifierFile, FactClassifiers
from quoth_server.classifiers.text_classifier import TextClassifier, wording_features
from quoth_server.fitting import fact_examples
from quoth_server.fitting.classifiers import LabelResult, measure_labels
from quoth_server.fitting.fact_examples import (
    MAX_TURN_CHARACTERS,
    MEANT,
    NO_FRAME,
    Background,
    Example,
    LaterWords,
    Message,
)
from quoth_server.fitting.labelled_pairs import Embed
from quoth_server.fitting.text_network import fit_text_classifier
from quoth_server.knowledge.cues import scopes
from quoth_server.knowledge.cues.features import change_features
from quoth_server.knowledge.cues.matters import MATTERS
from quoth_server.models.interface import Floats

_MAX_FEATURES = 12_000
_BACKGROUND_SENTENCES = 22_000
_OTHER_TURNS = 3_000  # So many examples of the other classifiers also stand for turns that frame nothing.
_DOUBTFUL_FROM = 0.9  # A sentence of the background is left out if a first fit is this sure that it is a cue.
_SUSPECT_FROM = 0.3

_LABEL_NAMES = {
    "setting": ("unmeant", "meant"),
    "literal": ("figurative", "literal"),
    "frame": ("none", *FRAMES),
    "change": tuple(label.name.lower() for label in ChangeLabel),
    "matter": MATTERS,
    "ending": tuple(label.name.lower() for label in ChangeLabel),
}


def gather_examples(background: Background, embed: Embed) -> dict[str, list[Example]]:
    """Return the examples of each classifier, by its name."""
    later_words = fact_examples.with_short_lines_twice(fact_examples.read_later_words())
    sentences = background.sentences[:_BACKGROUND_SENTENCES]
    settings, wordings = fact_examples.read_messages(background)
    matters = fact_examples.matter_examples(later_words)
    changes, suspects = _change_examples(later_words, sentences, embed)

    # Real chat that looks like a change teaches the judge of endings what to pass over.
    suspect_matters = [MATTERS[label] for label in _chances(_fit(matters, embed), suspects, embed).argmax(axis=1)]
    harmless = fact_examples.beside_facts([suspect.text for suspect in suspects], suspect_matters, later_words)
    return {
        "setting": list(fact_examples.setting_examples(settings)),
        "literal": list(fact_examples.literal_examples(wordings)),
        "frame": _frame_examples(settings, later_words, sentences, embed),
        "change": changes,
        "matter": matters,
        "ending": fact_examples.ending_examples(later_words) + harmless,
    }


def fit_fact_classifiers(examples: dict[str, list[Example]], embed: Embed, probe: bytes) -> FactClassifierFile:
    """Fit every classifier to all of its examples."""
    names = [name for name in examples if name != "ending"]
    return FactClassifierFile(
        with_vectors=FactClassifiers(**{name: _fit(examples[name], embed) for name in names}),
        plain=FactClassifiers(**{name: _fit(examples[name], embed=None) for name in names}),
        ending=_fit(examples["ending"], embed=None),
        probe=probe,
    )


def measure_held_back(examples: dict[str, list[Example]], embed: Embed) -> dict[str, dict[str, LabelResult]]:
    """Fit each classifier without a fifth of the groups, and return its results on those by label."""
    results = {}
    for name, its_examples in examples.items():
        its_embed = None if name == "ending" else embed
        held_back = [example for example in its_examples if example.is_held_back]
        classifier = _fit([example for example in its_examples if not example.is_held_back], its_embed)
        chosen = _chances(classifier, held_back, its_embed).argmax(axis=1)
        results[name] = measure_labels([example.label for example in held_back], chosen, _LABEL_NAMES[name])
    return results


def _change_examples(
    later_words: Sequence[LaterWords], sentences: Sequence[str], embed: Embed
) -> tuple[list[Example], list[Example]]:
    """Return the examples of changes, and those of the background among them that a first fit takes for changes."""
    labelled = fact_examples.change_examples(later_words)
    labelled += [Example(text, change_features(text), ChangeLabel.LEAVES) for text in fact_examples.read_statements()]
    unlabelled = [Example(text, change_features(text), ChangeLabel.LEAVES) for text in sentences]

    ordinary = []
    suspects = []
    for example, chance in zip(unlabelled, _chance_of_cue(labelled, unlabelled, embed), strict=True):
        # With no word of ending in it, a sentence of real chat is hardly ever a change, whatever the first fit says.
        if chance < _DOUBTFUL_FROM or not scopes.has_cue(example.features):
            ordinary.append(example)
            if chance >= _SUSPECT_FROM:
                suspects.append(example)
    return labelled + ordinary, suspects


def _frame_examples(
    messages: Sequence[Message], later_words: Sequence[LaterWords], sentences: Sequence[str], embed: Embed
) -> list[Example]:
    """Return the examples of frames, with statements, instructions, remarks and real chat as turns that are none."""
    texts = [
        message.text for message in messages if message.label == MEANT and len(message.text) <= MAX_TURN_CHARACTERS
    ]
    texts += [line.text for line in later_words if line.mark == "keep"]
    texts = random.Random(0).sample(texts, min(len(texts), _OTHER_TURNS)) + fact_examples.read_statements()
    texts += fact_examples.read_instructions()

    labelled = fact_examples.read_turns() + [Example(text, wording_features(text), NO_FRAME) for text in texts]
    unlabelled = [Example(text, wording_features(text), NO_FRAME) for text in sentences]
    is_ordinary = _chance_of_cue(labelled, unlabelled, embed) < _DOUBTFUL_FROM
    return labelled + list(itertools.compress(unlabelled, is_ordinary))


def _chance_of_cue(labelled: list[Example], unlabelled: list[Example], embed: Embed) -> Floats:
    """Return the chance that each unlabelled example has another label than 0, by a fit to the labelled ones alone."""
    return 1 - _chances(_fit(labelled, embed), unlabelled, embed)[:, 0]


def _fit(examples: Sequence[Example], embed: Embed | None) -> TextClassifier:
    vectors = embed([example.text for example in examples]) if embed else None
    labels = [example.label for example in examples]
    return fit_text_classifier([example.features for example in examples], labels, vectors, _MAX_FEATURES)


def _chances(classifier: TextClassifier, examples: Sequence[Example], embed: Embed | None) -> Floats:
    vectors = embed([example.text for example in examples]) if embed else None
    return classifier.chances([example.features for example in examples], vectors)
