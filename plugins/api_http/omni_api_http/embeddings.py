"""Embeddings, in Ollama's dialect and in OpenAI's."""

import base64
from typing import Annotated, Literal

import anyio
from msgspec import Meta

from omni_api_http.connections import exchange
from omni_api_http.engines import Engines
from omni_api_http.routes import Route
from omni_api_http.wire import Count, Json, Name, Shape
from omni_core.contracts import Embedding
from omni_core.errors import InvalidInput, TooLarge, Unsupported

MAX_TEXTS = 2048
MAX_TEXT_CHARS = 40_000  # as much as the 8,192 tokens to which OpenAI's clients cut their texts
MAX_CHARS = 2_000_000  # in a request


class OllamaEmbed(Shape):
    model: Name | None = None
    input: str | list[str] | None = None
    truncate: bool | None = None
    dimensions: Count | None = None


class OllamaEmbedding(Shape):
    model: Name | None = None
    prompt: str | None = None


class OpenAIEmbeddings(Shape):
    input: str | Annotated[list[str | int | list[int]], Meta(min_length=1)]
    model: Name | None = None
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: Count | None = None


async def embed(engines: Engines, body: OllamaEmbed) -> Json:
    """A vector of unit length for each text."""
    texts = [body.input] if isinstance(body.input, str) and body.input else list(body.input or ())
    if body.truncate is not False:
        texts = [text[:MAX_TEXT_CHARS] for text in texts]
    embedded = await _embedded(engines, texts, body.dimensions)
    return {
        "model": body.model or engines.embedder.name,
        "embeddings": [each.vector.tolist() for each in embedded],
        "total_duration": round((anyio.current_time() - exchange().began) * 1e9),
        "load_duration": 0,
        "prompt_eval_count": sum(each.tokens for each in embedded),
    }


async def embed_one(engines: Engines, body: OllamaEmbedding) -> Json:
    """Ollama's older route, for one text."""
    embedded = await _embedded(engines, [body.prompt] if body.prompt else [], None)
    return {"embedding": embedded[0].vector.tolist() if embedded else []}


async def embeddings(engines: Engines, body: OpenAIEmbeddings) -> Json:
    """A vector of unit length for each text."""
    given = [body.input] if isinstance(body.input, str) else body.input
    texts = [each for each in given if isinstance(each, str)]
    if len(texts) < len(given):
        raise Unsupported(
            "input must be text: token ids belong to another model's vocabulary. In LangChain, "
            "set check_embedding_ctx_length=False."
        )
    if not all(texts):
        raise InvalidInput(f"input[{texts.index('')}] is empty.")
    embedded = await _embedded(engines, texts, body.dimensions)
    packed = body.encoding_format == "base64"
    vectors = [
        base64.b64encode(each.vector.astype("<f4").tobytes()).decode()
        if packed
        else each.vector.tolist()
        for each in embedded
    ]
    tokens = sum(each.tokens for each in embedded)
    return {
        "object": "list",
        "model": body.model or engines.embedder.name,
        "data": [
            {"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(vectors)
        ],
        "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
    }


async def _embedded(engines: Engines, texts: list[str], dimensions: int | None) -> list[Embedding]:
    model = engines.embedder
    if dimensions not in (None, model.width):
        raise Unsupported(f"{model.name} has {model.width} dimensions. Leave `dimensions` out.")
    if len(texts) > MAX_TEXTS or sum(map(len, texts)) > MAX_CHARS:
        raise TooLarge(
            f"A request takes {MAX_TEXTS:,} texts, and {MAX_CHARS:,} characters in all. "
            "Send fewer at a time."
        )
    for index, text in enumerate(texts):
        if len(text) > MAX_TEXT_CHARS:
            raise TooLarge(f"input[{index}] is over {MAX_TEXT_CHARS:,} characters. Split it.")
    return [await model.embed_whole(text) for text in texts]


ROUTES = (
    Route("POST", "/api/embed", embed),
    Route("POST", "/api/embeddings", embed_one),
    Route("POST", "/v1/embeddings", embeddings),
)
