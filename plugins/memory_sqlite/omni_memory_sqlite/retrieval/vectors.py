"""Embeddings, stored at a byte a dimension, and shortlisted in memory at a bit a dimension."""

import json
import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from omni_core.database import Connection
from omni_memory_sqlite.retrieval.tables import AMONG

Vector = NDArray[np.float32]
Ids = NDArray[np.int64]

SHORTLIST = 400
SAME_MODEL = 0.98  # the least likeness of one model's embeddings of one text, on any processor


def store(database: Connection, ids: Sequence[int], vectors: Vector) -> None:
    for id, vector in zip(ids, vectors, strict=True):
        if database.execute("DELETE FROM unembedded WHERE id = ?", (id,)).rowcount:
            database.execute("INSERT INTO vectors (id, data) VALUES (?, ?)", (id, _packed(vector)))


def adopt(database: Connection, probe: Vector) -> None:
    """Start again if the stored vectors are another model's. `probe` embeds a fixed text."""
    if row := database.execute("SELECT probe FROM embedder").fetchone():
        if len(row[0]) == len(probe) and _likeness([row[0]], probe)[0] >= SAME_MODEL:
            return
        database.execute("INSERT INTO unembedded SELECT id FROM vectors")
        database.execute("DELETE FROM vectors")
        database.execute("DELETE FROM embedder")
        database.execute("UPDATE scopes SET removals = removals + 1")
    database.execute("INSERT INTO embedder VALUES (?)", (_packed(probe),))


def likeness(database: Connection, ids: Sequence[int], meaning: Vector) -> dict[int, float]:
    """The cosine for each of `ids` that has been embedded."""
    query = f"SELECT id, data FROM vectors WHERE id {AMONG} AND length(data) = ?"
    rows = dict(database.execute(query, (json.dumps(ids), len(meaning))))
    return dict(zip(rows, _likeness([*rows.values()], meaning).tolist(), strict=True))


class Signs:
    """One scope's vectors, as their signs. It follows what any process stores."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._removals = -1
        self._serial = 0
        self._ids: Ids = np.zeros(0, np.int64)
        self._bits = np.zeros((0, 0), np.uint64)  # a column for each id

    def shortlist(
        self, database: Connection, ids: range, removals: int, meaning: Vector
    ) -> list[int]:
        with self._lock:
            wanted = _signs(meaning[np.newaxis])
            if removals != self._removals or len(wanted) != len(self._bits):
                self._removals, self._serial = removals, 0
                self._ids, self._bits = self._ids[:0], wanted[:, :0]
            self._catch_up(database, ids, len(meaning))
            known, bits = self._ids, self._bits
        if len(known) > SHORTLIST:
            distances = np.bitwise_count(bits ^ wanted).sum(axis=0, dtype=np.uint16)
            known = known[np.argpartition(distances, SHORTLIST)[:SHORTLIST]]
        return [int(id) for id in known]

    def _catch_up(self, database: Connection, ids: range, width: int) -> None:
        # The plus keeps SQLite from walking the whole scope in search of the few new rows.
        query = """SELECT id, data FROM vectors
            WHERE serial > ? AND +id BETWEEN ? AND ? AND length(data) = ?"""
        cursor = database.execute(query, (self._serial, ids[0], ids[-1], width))
        while rows := dict(cursor.fetchmany(10_000)):
            self._ids = np.append(self._ids, [*rows])
            self._bits = np.hstack([self._bits, _signs(_unpacked([*rows.values()], width))])
        self._serial = database.execute("SELECT max(serial) FROM vectors").fetchone()[0] or 0


def _packed(vector: Vector) -> bytes:
    return bytes(np.round(vector * (127 / (np.abs(vector).max() or 1))).astype(np.int8))


def _unpacked(blobs: Sequence[bytes], width: int) -> NDArray[np.int8]:
    return np.frombuffer(b"".join(blobs), np.int8).reshape(-1, width)


def _likeness(blobs: Sequence[bytes], meaning: Vector) -> Vector:
    # einsum keeps clear of BLAS, whose threads would spin while the reply is being written.
    rows = _unpacked(blobs, len(meaning)).astype(np.float32)
    lengths = np.maximum(1, np.sqrt(np.einsum("nd,nd->n", rows, rows)))
    cosines: Vector = np.einsum("nd,d->n", rows, meaning) / lengths
    return cosines


def _signs(rows: NDArray[np.int8] | Vector) -> NDArray[np.uint64]:
    bits = np.pad(rows > 0, ((0, 0), (0, -rows.shape[1] % 64)))
    return np.ascontiguousarray(np.packbits(bits, axis=1).view(np.uint64).T)
