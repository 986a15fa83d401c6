"""The names in a text, as far as capitals show them.

Finding what new records are related to: their links, and the themes that they join.

A record is compared only with earlier ones, by its first span, and only with a bounded number: the latest, and
older ones that share a rare word with its run. So the cost follows what is new, however large the scope.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numkong
import numpy as np
import regex
from numpy.typing import NDArray

from quoth_server.domain.record_state import Link
from quoth_server.domain.records import Role, StoredRecord
from quoth_server.index import chunker, postings, tokenizer
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.models.interface import Floats

_CAPITALISED = regex.compile(r"(?<![\w'’])\p{Lu}[\p{L}\p{N}]{2,}")
_OPENS = regex.compile(r"(?r)(?:^|[.!?:\n])[^\w]*$")
# At the start of a sentence a capital says nothing, so there a name must be followed as a subject is.
_AS_SUBJECT = regex.compile(r"['’]s\b| (?:is|was|has|had|will|can|does|did|and|just|also|still|now|[a-z]+(?:ed|s))\b")
_NO_NAMES = tokenizer.STOP_WORDS | frozenset(
    "monday tuesday wednesday thursday friday saturday sunday january february march april may june july august "
    "september october november december today tomorrow yesterday tonight everyone everything everybody someone "
    "something somebody nothing nobody anyone anything here one all both each just now also thanks thank sounds "
    "let but yes yeah wow hey good great nice life things people time work use keep got last next".split()
)
_MOST = 12


def find_names(text: str) -> list[str]:
    """Folded, a word at a time, in order."""
    found: dict[str, None] = {}
    for match in _CAPITALISED.finditer(text):
        word, start = tokenizer.fold(match[0]), match.start()
        if word in _NO_NAMES or word in found:
            continue
        if not _OPENS.search(text[max(0, start - 8) : start]) or (
            _AS_SUBJECT.match(text, match.end()) and not word.endswith(("ing", "ed"))
        ):
            found[word] = None
    return list(found)[:_MOST]


RUN = 256
"""Records at a time."""

_LATEST = _OLDER = 6_000  # Rows.
_RARE = 48  # The most spans that may hold a word or a name for it to tell them apart.
_FEWEST_WORDS = 4  # "Thanks, you too" is like a thousand others, and related to none.
_EACH_WAY = 3  # The most links that a record makes by likeness, and by each name.
_MOST_MEMBERS = 24
# In closeness: 0 for unrelated texts and 1 for the same.
_SIMILAR, _SAME_THEME, _NEAR_FOUNDER, _NAME_BONUS = 0.5, 0.45, 0.3, 0.15
_BARRED = -1  # In place of a theme, for a record that cannot be summed up.
_PRODUCT: Any = "int32"  # Floats take over twice as long. The type stub of cdist has no integers.


class Found(NamedTuple):
    links: list[tuple[int, Link]]
    themes: dict[int, int]
    """By record, for those that have just joined or founded one."""


class _Near(NamedTuple):
    seq: int
    closeness: float
    theme: int
    """As the index has it."""


class Linker:
    """It remembers the themes that it has given, so the index need not follow them. Its methods block."""

    def __init__(self, index: ScopeIndex, unrelated: float) -> None:
        self._index, self._unrelated = index, unrelated
        self._themes: dict[int, int] = {}
        self._sizes: Counter[int] = Counter()

    def take(self, run: Sequence[StoredRecord]) -> Found:
        index, found = self._index, Found([], {})
        texts = {r.seq: r.text[slice(*chunker.split(r.text)[0])] for r in run}
        names = {
            seq: tokenizer.stems([name for name in find_names(text) if not index.speaker_lookup.knows(name)])
            for seq, text in texts.items()
        }
        stems = list({stem for text in texts.values() for stem in tokenizer.of_text(text)}.union(*names.values()))
        with index.lock:
            rows, holders = index.rows, self._holders(stems)
            own = rows.seq.searchsorted(list(texts))
            own = own[rows.alive[own]]
            if not len(own):
                return found
            pool = self._pool(own, holders)
            themes = np.where((rows.theme[pool] > 0) | self._can_be_summed_up(pool), rows.theme[pool], _BARRED)
            (ours, our_scale), (theirs, their_scale) = index.vectors.take(own), index.vectors.take(pool)
            seqs, pool_seqs = rows.seq[own].tolist(), rows.seq[pool]
            comparable = (rows.words[own] >= _FEWEST_WORDS).tolist()
            may_join = (self._can_be_summed_up(own) & (rows.theme[own] == 0)).tolist()  # None ever leaves its theme.
            named = {
                stem: np.unique(rows.seq[holders[stem]]).tolist()
                for own in names.values()
                for stem in own
                if stem in holders
            }
        products = np.asarray(numkong.cdist(ours, theirs, "dot", out_dtype=_PRODUCT)) if len(pool) else None
        for place, (seq, earlier) in enumerate(zip(seqs, pool_seqs.searchsorted(seqs).tolist(), strict=True)):
            by_name = {link.other: link for stem in names[seq] for link in _by_name(seq, named.get(stem, ()))}
            found.links.extend((seq, link) for link in by_name.values())
            if products is None or not (comparable[place] and earlier):
                continue
            scaled = np.multiply(products[place, :earlier], their_scale[:earlier], dtype=np.float32)
            best, scale = _highest(scaled), float(our_scale[place])
            closeness = [self._closeness(value * scale) for value in scaled[best].tolist()]
            near = list(map(_Near, pool_seqs[best].tolist(), closeness, themes[best].tolist()))
            for other, value, _ in near[:_EACH_WAY]:
                if value >= _SIMILAR:
                    found.links.append((seq, Link(other, similar=round(127 * min(value, 1)))))
            if may_join[place]:
                self._join(seq, [_Near(o, value + _NAME_BONUS * (o in by_name), t) for o, value, t in near], found)
        return found

    def _holders(self, stems: Sequence[str]) -> dict[str, NDArray[np.int32]]:
        """The rows of those that are rare, the rarest first."""
        index, ids = self._index, postings.ids(stems)
        counts = index.postings.holders(ids)
        rare = [place for place in np.argsort(counts, kind="stable").tolist() if 1 < counts[place] <= _RARE]
        term, row, _ = index.postings.find(ids[rare])
        term, row = term[index.rows.alive[row]], row[index.rows.alive[row]]
        order = term.argsort(kind="stable")
        each = np.split(row[order], term[order].searchsorted(np.arange(1, len(rare))))
        return {stems[place]: own for place, own in zip(rare, each, strict=False)}

    def _pool(self, own: NDArray[np.intp], holders: dict[str, NDArray[np.int32]]) -> NDArray[np.intp]:
        rows, start = self._index.rows, max(0, int(own[0]) - _LATEST)
        older = np.concatenate([np.zeros(0, np.int32), *holders.values()])
        older = rows.seq.searchsorted(rows.seq[older[older < start][:_OLDER]])
        pool = np.union1d(older, np.arange(start, own[-1]))
        opening = (pool == 0) | (rows.seq[pool] != rows.seq[pool - 1])
        return np.asarray(pool[opening & rows.embedded[pool] & (rows.words[pool] >= _FEWEST_WORDS)])

    def _can_be_summed_up(self, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        return np.asarray((self._index.rows.role[rows] <= Role.ASSISTANT) & ~self._index.is_document(rows))

    def _closeness(self, cosine: float) -> float:
        return (cosine - self._unrelated) / max(1 - self._unrelated, 1e-6)

    def _join(self, seq: int, near: Sequence[_Near], found: Found) -> None:
        """The theme of its nearest, if that has room and began with something like it: chains of likeness drift."""
        for other, closeness, stored in sorted(near, key=lambda one: -one.closeness):
            if closeness < _SAME_THEME or stored == _BARRED:
                continue
            theme = stored or self._themes.get(other, other)
            with self._index.lock:
                if theme not in self._sizes:
                    self._sizes[theme] = self._size(theme) if stored else 1
                if self._sizes[theme] >= _MOST_MEMBERS or (theme != other and not self._is_near(seq, theme)):
                    continue
            self._sizes[theme] += 1
            joined = (seq,) if stored or other in self._themes else (other, seq)
            for themes in (self._themes, found.themes):
                themes.update(dict.fromkeys(joined, theme))
            return

    def _size(self, theme: int) -> int:
        rows = self._index.rows
        return len(np.unique(rows.seq[(rows.theme == theme) & rows.alive]))

    def _is_near(self, seq: int, founder: int) -> bool:
        row, other = self._index.first_row(seq), self._index.first_row(founder)
        cosine = None if row is None or other is None else self._index.vectors.between(row, other)
        return cosine is None or self._closeness(cosine) >= _NEAR_FOUNDER


def _highest(values: Floats) -> NDArray[np.intp]:
    """The places of the few highest, in order. Of equals the latest comes first."""
    count = min(2 * _EACH_WAY, len(values))
    high = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return high[values[high].argsort(kind="stable")[: -count - 1 : -1]]


def _by_name(seq: int, holders: Sequence[int]) -> list[Link]:
    """To the first that has the name, which often says whose it is, and to the latest. A rarer name binds more."""
    earlier = [other for other in holders if other < seq]
    weight = round(200 / math.sqrt(max(len(holders) - 1, 1)))
    return [Link(other, named=weight) for other in {*earlier[:1], *earlier[1 - _EACH_WAY :]}]
