"""Properties of the stream parsers: how bytes are cut never matters, and junk never crashes."""

import itertools
import json

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from omni_remote_models import wire
from omni_remote_models.ollama import OllamaChat
from omni_remote_models.openai import OpenAIChat

from omni_core.contracts import Finish, TextDelta, ThinkingDelta, ToolCall, Usage
from omni_core.errors import OmniError
from omni_core.thinking import ThinkTags

TEXT = st.text(st.sampled_from('a é😀\n\r\u2028\x85\\":{}') | st.characters(codec="utf-8"))
PIECES = st.lists(TEXT.filter(bool), max_size=5)
ARGUMENTS = st.lists(st.dictionaries(TEXT, TEXT | st.integers(), max_size=2), max_size=3)
KEYS = st.sampled_from(
    "choices delta content reasoning tool_calls function name arguments index id usage message "  # noqa: SIM905
    "prompt_tokens finish_reason done thinking eval_count error".split()
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "a", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
PLACED_JUNK = st.builds(
    lambda key, junk, wrap: wrap({key: junk}),
    KEYS,
    JUNK,
    st.sampled_from(
        [
            lambda it: it,
            lambda it: {"choices": [it], "usage": it},
            lambda it: {"choices": [{"delta": it}], "message": it},
            lambda it: {"choices": [{"delta": {"tool_calls": [{"function": {"name": "f"} | it}]}}]},
            lambda it: {"message": {"tool_calls": [{"function": {"name": "f"} | it}]}},
        ]
    ),
)


def cut(whole, random):
    at = sorted(random.choices(range(len(whole) + 1), k=random.randrange(12)))
    return [whole[start:end] for start, end in itertools.pairwise([0, *at, len(whole)])]


def read(api, chunks):
    async def arriving():
        for chunk in chunks:
            yield chunk

    async def collect():
        return [delta async for delta in api.read(wire.lines(arriving())) if delta]

    return anyio.run(collect)


@given(PIECES, PIECES, ARGUMENTS, st.sampled_from(["\n", "\r\n"]), st.randoms())
def test_an_openai_reply_is_the_same_however_it_is_cut(thoughts, texts, arguments, eol, random):
    changes = [{"reasoning_content": it} for it in thoughts] + [{"content": it} for it in texts]
    waiting = {}
    for index, values in enumerate(arguments):
        opening = {"index": index, "id": f"id{index}", "function": {"name": f"tool{index}"}}
        changes.append({"tool_calls": [opening]})
        waiting[index] = cut(json.dumps(values, ensure_ascii=False), random)
    while indices := [index for index, parts in waiting.items() if parts]:
        index = random.choice(indices)
        part = {"index": index, "function": {"arguments": waiting[index].pop(0)}}
        changes.append({"content": None, "tool_calls": [part]})
    events = [{"choices": [{"delta": change, "finish_reason": None}]} for change in changes]
    events.append({"choices": [{"finish_reason": "stop"}]})
    events.append({"choices": [], "usage": {"prompt_tokens": 3, "completion_tokens": 2}})
    lines = [f": hi{eol}data: {json.dumps(event, ensure_ascii=False)}" for event in events]

    stream = (eol * 2).join([*lines, "data:[DONE]"]).encode()
    assert read(OpenAIChat, cut(stream, random)) == [
        *map(ThinkingDelta, thoughts),
        *map(TextDelta, texts),
        *(ToolCall(f"id{i}", f"tool{i}", values) for i, values in enumerate(arguments)),
        Finish("stop", Usage(3, 0, 2)),
    ]


@given(PIECES, PIECES, st.randoms())
def test_an_ollama_reply_is_the_same_however_it_is_cut(thoughts, texts, random):
    messages = [{"thinking": it} for it in thoughts] + [{"content": it} for it in texts]
    records = [{"message": it} for it in messages] + [{"done": True, "done_reason": "length"}]
    stream = "\n".join(json.dumps(record, ensure_ascii=False) for record in records).encode()
    expected = [*map(ThinkingDelta, thoughts), *map(TextDelta, texts), Finish("length")]
    assert read(OllamaChat, cut(stream, random)) == expected


@pytest.mark.parametrize(("api", "prefix"), [(OpenAIChat, b"data: "), (OllamaChat, b"")])
@given(st.lists(PLACED_JUNK.map(lambda it: json.dumps(it).encode()) | st.binary(), max_size=2))
def test_junk_gives_well_formed_deltas_or_an_omni_error(api, prefix, records):
    end = b"[DONE]" if prefix else b'{"done": true}'
    try:
        deltas = read(api, [prefix + record + b"\n" for record in [*records, end]])
    except OmniError:
        return
    for delta in deltas:
        match delta:
            case TextDelta(str(text)) | ThinkingDelta(str(text)):
                assert text.encode()
            case ToolCall(str(), str(), dict()) | Finish(str(), Usage(int(), int(), int())):
                pass
            case _:
                pytest.fail(repr(delta))


TAGGED = st.lists(st.sampled_from(["<think>", "</think>", "<", "</th", "think>", " ", "\n", "a"]))


@given(st.sampled_from(["", "<think>", "\n<think>"]), TAGGED, st.randoms())
def test_think_tags_are_found_however_the_text_is_cut(opening, parts, random):
    whole, tags = opening + "".join(parts[:14]), ThinkTags()
    deltas = [delta for piece in cut(whole, random) for delta in tags.feed(piece)]
    deltas += tags.feed("", last=True)

    thinking, text = "", whole
    if whole.lstrip().startswith("<think>"):
        thinking, _, text = whole.lstrip().removeprefix("<think>").lstrip().partition("</think>")
        text = text.lstrip()
    assert "".join(d.text for d in deltas if isinstance(d, ThinkingDelta)) == thinking
    assert "".join(d.text for d in deltas if isinstance(d, TextDelta)) == text
