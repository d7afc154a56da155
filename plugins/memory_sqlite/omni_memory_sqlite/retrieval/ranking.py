"""One search of one scope: by wording and by meaning, and again for what the best spans name."""

import json
import math
from collections.abc import Sequence

import attrs
import numpy as np

from omni_core.contracts import Excerpt
from omni_core.database import Connection
from omni_memory_sqlite.retrieval import vectors
from omni_memory_sqlite.retrieval.tables import AMONG, SCOPE_BITS
from omni_memory_sqlite.retrieval.terms import few, terms_of
from omni_memory_sqlite.retrieval.vectors import Ids, Signs, Vector

BY_WORDING = 100  # candidates
MOST_POSTINGS = 30_000  # read for one question, shared among its terms; the newest are read
WORDING = 0.4  # its share of a score, where there is a vector
FOLLOWED = 3  # of the best spans, whose references are looked up
FOLLOW_UPS = 2  # for each
NAMES_FEW = 12  # a term that is in more spans than this names nothing in particular


@attrs.frozen
class Hit:
    key: str
    excerpt: Excerpt
    wording: float  # how much of the question it holds, from 0 to 1, with rare words worth more
    meaning: float | None  # the cosine of their embeddings, if both have one

    @property
    def score(self) -> float:
        return _score(self.wording, self.meaning)


class Search:
    def __init__(
        self, database: Connection, scope: str, question: str, meaning: Vector | None, signs: Signs
    ) -> None:
        query = "SELECT number, size, removals FROM scopes WHERE name = ?"
        number, size, removals = database.execute(query, (scope,)).fetchone() or (0, 0, 0)
        self._size: int = size
        self._database, self._meaning = database, meaning
        self._ids = range(number << SCOPE_BITS, (number + 1) << SCOPE_BITS)
        terms = few(terms_of(question))
        self._postings = {term: self._holding(term, MOST_POSTINGS // len(terms)) for term in terms}
        self._near: list[int] = []
        if meaning is not None and self._size:
            self._near = signs.shortlist(database, self._ids, removals, meaning)

    def best(self, limit: int) -> list[Hit]:
        """Every third is by meaning alone, or spans that share one word would crowd it out."""
        wording = self._coverage(self._postings, most=max(limit, BY_WORDING), also=self._near)
        likeness = self._likeness([*{*wording, *self._near}])
        signals = {id: (wording.get(id, 0.0), likeness.get(id)) for id in (*wording, *likeness)}
        by_both = sorted(signals, key=lambda id: (-_score(*signals[id]), -id))[:limit]
        by_meaning = sorted(likeness, key=lambda id: -likeness[id])[:limit]
        places = {id: 2 * place + 1.5 for place, id in enumerate(by_meaning)}
        places |= {id: min(place, places.get(id, place)) for place, id in enumerate(by_both)}
        return self._hits(
            {id: signals[id] for id in sorted(places, key=places.__getitem__)[:limit]}
        )

    def followed(self, hits: Sequence[Hit]) -> list[Hit]:
        """The hits, with the spans that the best of them lead to placed just after those."""
        best = hits[:FOLLOWED]
        leads = [lead for hit in best for lead in self._leads(hit)]
        after = self._hits({hit.excerpt.position + 1: (0.0, None) for hit in hits[:1]})
        merged: dict[int, Hit] = {}
        for hit in (*best, *leads, *after, *hits[FOLLOWED:]):
            merged.setdefault(hit.excerpt.position, hit)
        return list(merged.values())

    def _leads(self, hit: Hit) -> list[Hit]:
        """Spans that share a rare word with the hit, ranked by what it leaves unanswered."""
        id = hit.excerpt.position
        named = {
            term: holding
            for term in terms_of(hit.excerpt.text)
            if term not in self._postings
            and 1 < len(holding := self._holding(term, NAMES_FEW + 1)) <= NAMES_FEW
        }
        if not named:
            return []
        unanswered = {term: ids for term, ids in self._postings.items() if id not in ids}
        linked = np.setdiff1d(np.concatenate([*named.values()]), [id])
        rest = {term: ids[np.isin(ids, linked)] for term, ids in unanswered.items()}
        rarity = {term: self._rarity(ids) for term, ids in unanswered.items()}
        link, answer = self._coverage(named), self._coverage(rest, rarity)
        likeness = self._likeness(linked.tolist())
        scores = {
            other: _score((link[other] + answer.get(other, 0)) / 2, likeness.get(other))
            for other in linked.tolist()
        }
        chosen = sorted(scores, key=lambda other: (-scores[other], -other))[:FOLLOW_UPS]
        return self._hits({other: (answer.get(other, 0), likeness.get(other)) for other in chosen})

    def _coverage(
        self,
        postings: dict[str, Ids],
        rarity: dict[str, float] | None = None,
        most: int = MOST_POSTINGS,
        also: Sequence[int] = (),
    ) -> dict[int, float]:
        """The share of the terms' rarity that each span holds, for the best and newest spans."""
        if not postings:
            return {}
        weights = [rarity[t] if rarity else self._rarity(ids) for t, ids in postings.items()]
        ids, places = np.unique(np.concatenate([*postings.values()]), return_inverse=True)
        each = np.repeat(weights, [len(holding) for holding in postings.values()])
        shares = np.bincount(places, each, len(ids)) / sum(weights)
        kept = np.isin(ids, also)
        kept[np.argsort(shares, kind="stable")[-most:]] = True
        return dict(zip(ids[kept].tolist(), shares[kept].tolist(), strict=True))

    def _rarity(self, holding: Ids) -> float:
        """BM25's inverse frequency. A long list was cut short, so its density is used."""
        count = len(holding)
        if count > BY_WORDING:
            count = max(count, int(self._size * (count - 1) / (np.ptp(holding) + BY_WORDING)))
        count = min(max(count, 1), self._size)
        return math.log(1 + (self._size - count + 0.5) / (count + 0.5))

    def _holding(self, term: str, most: int) -> Ids:
        query = """SELECT group_concat(rowid, ' ') FROM (SELECT rowid FROM words
            WHERE words MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rowid DESC LIMIT ?)"""
        (ids,) = self._database.execute(query, (term, self._ids[0], self._ids[-1], most)).fetchone()
        return np.fromstring(ids or "", np.int64, sep=" ")

    def _likeness(self, ids: list[int]) -> dict[int, float]:
        return {} if self._meaning is None else vectors.likeness(self._database, ids, self._meaning)

    def _hits(self, signals: dict[int, tuple[float, float | None]]) -> list[Hit]:
        query = f"SELECT id, key, text, source, page, untrusted FROM spans WHERE id {AMONG}"
        rows = self._database.execute(query, (json.dumps([*signals]),))
        found = {
            id: Hit(key, Excerpt(text, source, page, bool(untrusted), id), *signals[id])
            for id, key, text, source, page, untrusted in rows
        }
        return [found[id] for id in signals if id in found]


def _score(wording: float, meaning: float | None) -> float:
    return wording if meaning is None else WORDING * wording + (1 - WORDING) * meaning
