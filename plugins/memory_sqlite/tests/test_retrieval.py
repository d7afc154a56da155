import zlib

import anyio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from omni_memory_sqlite.retrieval import SCHEMA, Index, split

from omni_core.contracts import Embedder, Excerpt
from omni_core.database import Database

pytestmark = pytest.mark.anyio

FILLER = [Excerpt(f"Entry {n} is about the weather, which was mild.", "log") for n in range(900)]


class Synonyms(Embedder):
    """A bag of words, in which a physician is a doctor."""

    def __init__(self, salt=""):
        self.salt = salt

    async def embed(self, texts):
        def vector(word):
            return np.random.default_rng(zlib.crc32(f"{self.salt}{word}".encode())).normal(size=96)

        bags = (text.lower().replace("physician", "doctor").strip(".?").split() for text in texts)
        rows = np.array([sum(map(vector, bag)) for bag in bags])
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def index_in(folder, embedder=None):
    return Index(Database(folder and folder / "index.sqlite", [SCHEMA], holds="text"), embedder)


async def found(index, question, scope="a", **options):
    return [hit.excerpt.text for hit in await index.search(scope, question, 6, **options)]


@given(st.text(alphabet="ab .\n\r。", max_size=300), st.integers(3, 60))
def test_spans_are_short_and_join_back_into_the_text(text, most):
    spans = list(split(text, most))
    assert "".join(spans) == text
    assert all(0 < len(span) <= most for span in spans)


@given(st.text(st.sampled_from('a*"^:(-+.{}\0\ud800é北 ') | st.characters(), max_size=12))
def test_no_question_is_read_as_query_syntax(question):
    async def search():
        await (index := index_in(None)).put("a", "k", [Excerpt(f"Anchor {question}")])
        return await found(index, f"anchor NOT {question} NEAR(", follow=True)

    assert len(anyio.run(search)) == 1


async def test_a_span_keeps_its_file_and_page_and_accents_do_not_matter(tmp_path):
    pages = [Excerpt("Nothing here. " * 90, "menu.pdf", n) for n in range(1, 9)]
    pages[5] = Excerpt("Filler. " * 90 + "The café closes at nine.", "menu.pdf", 6)
    await index_in(tmp_path).put("a", "menu", pages)
    (hit,) = await index_in(tmp_path).search("a", "When is the cafe closing?", 5)
    assert hit.excerpt.citation == "menu.pdf, page 6"
    assert hit.excerpt.text.endswith("The café closes at nine.")


async def test_a_script_without_spaces_is_searchable():
    await (index := index_in(None)).put("a", "k", [Excerpt("我的护照在抽屉里。"), *FILLER[:9]])
    assert await found(index, "护照在哪里？") == ["我的护照在抽屉里。"]


async def test_meaning_is_found_once_embedded_and_again_after_a_change_of_model(tmp_path):
    index = index_in(tmp_path, Synonyms())
    await index.put("a", "k", [Excerpt("Doctor Amari."), *FILLER])
    assert not await found(index, "Physician?")
    for embedding in (index, index_in(tmp_path, Synonyms("another"))):
        await embedding.embed_waiting()
        assert (await found(embedding, "Physician?"))[0] == "Doctor Amari."


async def test_a_reference_is_followed():
    chain = [Excerpt("The boat belongs to Ottoline."), Excerpt("Ottoline winters in Tromso.")]
    await (index := index_in(None)).put("a", "k", [chain[1], *FILLER, chain[0]])
    assert chain[1].text not in await found(index, "Where is the boat's owner?")
    assert chain[1].text in await found(index, "Where is the boat's owner?", follow=True)


async def test_one_scope_never_reads_another():
    index = index_in(None, Synonyms())
    await index.put("a", "k", [Excerpt("The doctor is Amari.")])
    await index.put("b", "k", [Excerpt("The doctor is Brandt.")])
    await index.embed_waiting()
    assert await found(index, "doctor", "a", follow=True) == ["The doctor is Amari."]
    assert await found(index, "doctor", "c", follow=True) == []


async def test_what_is_removed_or_replaced_leaves_the_file(tmp_path):
    index = index_in(tmp_path, Synonyms())
    await index.put("a", "filler", FILLER)
    await index.put("a", "secret", [Excerpt("It is xylophon.")])
    await index.put("a", "secret", [Excerpt("It is zanzibar.")])
    await index.embed_waiting()
    await index.remove("a", ["secret"])
    assert await index.keys("a") == {"filler"}
    assert "It is zanzibar." not in await found(index, "zanzibar")
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert b"anzibar" not in stored
    assert b"ylophon" not in stored
