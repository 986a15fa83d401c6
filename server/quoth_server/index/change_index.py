"""A scope's claims of the action `CHANGE`, filed so that those which bear on a fact are quick to find."""

from collections.abc import Iterable, Iterator

from quoth_server.domain.claims import Claim
from quoth_server.index import tokenizer

_Lookup = dict[tuple[str, ...], dict[int, Claim]]


class ChangeIndex:
    """Changes by subject and matter, and by the words of their sentences."""

    def __init__(self) -> None:
        self.subject_keys: dict[int, str] = {}
        """The key of each change's subject, by the change's sequence number."""
        self._lookup: _Lookup = {}

    def __bool__(self) -> bool:
        return bool(self.subject_keys)

    def add(self, change: Claim, subject_key: str) -> None:
        """File a change under its subject."""
        self.subject_keys[change.seq] = subject_key
        for key in _keys_of(change, subject_key):
            self._lookup.setdefault(key, {})[change.seq] = change

    def discard(self, change: Claim) -> None:
        """Remove a change if it is here, and leave none of its words behind."""
        if change.seq not in self.subject_keys:
            return
        for key in _keys_of(change, self.subject_keys.pop(change.seq)):
            del self._lookup[key][change.seq]
            if not self._lookup[key]:
                del self._lookup[key]

    def on_matter(self, subject_keys: Iterable[str], matter: str) -> Iterator[Claim]:
        """Yield the changes of some subjects that are on a matter."""
        for subject_key in subject_keys:
            yield from self._lookup.get((subject_key, matter), {}).values()

    def with_terms(self, terms: Iterable[str]) -> Iterator[Claim]:
        """Yield anyone's changes whose sentences have one of some stems. A change that has two comes twice."""
        for term in terms:
            yield from self._lookup.get((term,), {}).values()


def _keys_of(change: Claim, subject_key: str) -> set[tuple[str, ...]]:
    by_matter = {(subject_key, matter) for matter in change.topics}
    return {*by_matter, *((term,) for term in tokenizer.content_stems(change.value))}
