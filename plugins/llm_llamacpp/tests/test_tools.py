"""Tool calls in every notation, and replies held to a schema."""

import functools
import itertools
import json

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from omni_llm_llamacpp import grammar
from omni_llm_llamacpp.limits import MAX_SCHEMA_OBJECTS, MAX_SCHEMA_VALUES
from omni_llm_llamacpp.reply import ReplyParser
from omni_llm_llamacpp.template import ChatTemplate
from omni_llm_llamacpp.tools.json_calls import BareJson, JsonList, TaggedJson
from omni_llm_llamacpp.tools.xml_calls import TaggedXml

from omni_core.contracts import Message, TextDelta, ThinkingDelta, ToolCall, ToolSpec
from omni_core.errors import InvalidInput


def takes(required=None, **properties):
    return {"type": "object", "properties": properties, "required": required or list(properties)}


NOTE = ToolSpec(
    "note",
    "Keep a note.",
    takes(
        ["text"],
        text={"type": "string"},
        urgent={"type": "boolean"},
        tags={"type": "array", "items": {"type": "integer"}},
        due={"anyOf": [{"type": "string"}, {"type": "null"}]},
    ),
)
CLOCK = ToolSpec("clock", "Tell the time.", {})
LAMP = ToolSpec(
    "lamp",
    "Set the lamp.",
    takes(room={"$ref": "#/$defs/Room"}, level={"type": "integer", "minimum": 7, "maximum": 9})
    | {"$defs": {"Room": {"enum": ["hall", "porch"]}}},
)
TEXT = 'é "}]</tool_call>\n12'
ARGUMENTS = {"text": TEXT, "urgent": True, "tags": [1, 2], "due": None}
CALLS = [("note", ARGUMENTS), ("clock", {})]
AS_JSON = json.dumps(ARGUMENTS, ensure_ascii=False)
WRITTEN = {
    TaggedJson: f'Yes.<tool_call>\n{{"name": "note", "arguments": {AS_JSON}}}\n</tool_call>\n'
    '<tool_call>\n{"name": "clock", "arguments": {}}\n</tool_call>',
    JsonList: f'Yes.<tool_call>[{{"name": "note", "arguments": {AS_JSON}}}, '
    '{"name": "clock", "arguments": {}}]</tool_call>',
    BareJson: f'{{"name": "note", "parameters": {AS_JSON}}}; '
    '{"type": "function", "name": "clock", "parameters": {}}',
    TaggedXml: f"Yes.<tool_call>\n<function=note>\n<parameter=text>\n{TEXT}\n</parameter>\n"
    "<parameter=urgent>\nTrue\n</parameter>\n<parameter=tags>\n[1, 2]\n</parameter>\n"
    "<parameter=due>\nnull\n</parameter>\n</function>\n</tool_call>\n"
    "<tool_call>\n<function=clock>\n</function>\n</tool_call>",
}
# Like Llama 3's, it writes a call as bare JSON and takes only one in a message.
BARE_TEMPLATE = """{{ tools | tojson }}{% for m in messages %}<|im_start|>{{ m.role }}
{% if 'tool_calls' in m %}{% if m.tool_calls | length > 1 %}{{ raise_exception('one') }}{% endif %}
{% set f = m.tool_calls[0].function %}
{"name": "{{ f.name }}", "parameters": {{ f.arguments | tojson }}}{% endif %}
{{ m.content }}<|im_end|>{% endfor %}<|im_start|>assistant
"""
SMOLLM_LIKE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"


@pytest.fixture(params=WRITTEN, scope="module")
def family(request, shared, tmp_path_factory):
    """A notation, and a template file that should lead to it."""
    real = {TaggedJson: "Qwen-Qwen3-0.6B", TaggedXml: "Qwen3.5-4B"}
    if request.param in real:
        return request.param, shared / "models/templates" / f"{real[request.param]}.jinja"
    file = tmp_path_factory.mktemp("template") / "chat.jinja"
    file.write_text(BARE_TEMPLATE if request.param is BareJson else SMOLLM_LIKE)
    return request.param, file


@pytest.fixture(scope="module")
def babbler(family, stepper, shared):
    """With random weights, all that is right in a reply is the grammar's doing."""
    return stepper(shared / "models/qwen35.gguf", chat_template=family[1])


def read(notation, pieces):
    parser = ReplyParser(tools=(NOTE, CLOCK), notation=notation())
    deltas = [d for piece in pieces for d in parser.feed(piece)] + parser.feed(b"", final=True)
    text = "".join(delta.text for delta in deltas if isinstance(delta, TextDelta))
    return text, [(d.name, d.arguments) for d in deltas if isinstance(d, ToolCall)]


@pytest.mark.parametrize("notation", WRITTEN)
@given(cuts=st.sets(st.integers(0, 320)))
def test_calls_are_parsed_under_any_split(notation, cuts):
    data = WRITTEN[notation].encode()
    pieces = [data[a:b] for a, b in itertools.pairwise([0, *sorted(cuts), 999])]
    assert read(notation, pieces) == ("" if notation is BareJson else "Yes.", CALLS)


@pytest.mark.parametrize("notation", WRITTEN)
def test_a_call_that_was_cut_short_is_never_made(notation):
    data = WRITTEN[notation].encode()
    for end in range(len(data)):
        assert read(notation, [data[:end]])[1] in ([], CALLS[:1], CALLS)


def test_a_number_in_a_bare_string_parameter_stays_a_string():
    text = "<tool_call><function=note>\n<parameter=text>\n12\n</parameter>\n</function></tool_call>"
    assert read(TaggedXml, [text.encode()])[1] == [("note", {"text": "12"})]


@pytest.mark.parametrize("notation", WRITTEN)
def test_the_grammar_leaves_text_free_and_holds_a_call_once_it_opens(small, chat, notation):
    engine = small.engine

    def accepts(text, **options):
        prompt = chat("Go", tools=(NOTE, CLOCK), **options)
        state = engine._grammars.start(grammar.source(prompt, notation(), thinking=False))
        for token in engine._vocabulary.encode(text):
            if not state.allows(token):
                return False
            state.accept(token)
        return state.complete or state.allows(*engine._vocabulary.encode("<|im_end|>"))

    written = WRITTEN[notation]
    assert accepts(written)
    assert accepts('{"plain": 1} is <b>text</b>, and so is <tool') and accepts("")
    assert not accepts(written, parallel_tools=False)
    assert not accepts("Text alone.", require_tool=True)
    for right, wrong in [("clock", "watch"), ("[1, 2]", '["1"]'), ("urgent", "other")]:
        assert not accepts(written.replace(right, wrong))
    assert not accepts(written[:60])


def test_the_notation_is_found_from_the_template_and_history_is_written_back(family, chat):
    template = ChatTemplate(family[1].read_text())
    assert type(template.notation) is family[0]
    calls = tuple(ToolCall(str(n), *call) for n, call in enumerate(CALLS))
    history = [Message("tool", f"result {n}", tool_call_id=str(n)) for n in range(2)]
    text = template.render(
        chat("Go", Message("assistant", tool_calls=calls), *history, tools=(NOTE, CLOCK))
    )
    assert "Keep a note." in text and text.index("result 0") < text.index("result 1")
    written = text[text.index(template.notation.openers[0], text.index("Go")) :]
    found = list(template.notation.read(written, [NOTE, CLOCK]))
    assert [name for name, _ in found] == ["note", "clock"]
    assert found[0][1]["text"] == TEXT


@settings(max_examples=5)
@given(seed=st.integers(0, 1000))
def test_a_required_call_fits_its_schema_whatever_the_model_wants(babbler, chat, seed):
    options = {"tools": (LAMP,), "require_tool": True, "parallel_tools": False}
    reply = babbler.run(
        chat("Go", tokens=300, sampling={"temperature": 1, "seed": seed}, **options)
    )
    ((name, arguments),) = reply.calls
    assert (name, reply.text, reply.last.reason) == ("lamp", "", "tool_calls")
    assert arguments["room"] in ("hall", "porch") and arguments["level"] in (7, 8, 9)


def test_thinking_is_free_before_a_reply_that_is_held(hybrid, small, chat):
    prompt = chat("Go", think=True, json_schema={"type": "integer"})
    events = hybrid("Qwen-Qwen3-0.6B").run(prompt).events
    assert {type(event) for event in events[:-1]} == {ThinkingDelta}
    state = small.engine._grammars.start(grammar.source(prompt, TaggedJson(), thinking=True))
    encode = small.engine._vocabulary.encode
    for token in encode("Any words.</think>\n\n"):
        state.accept(token)
    assert state.allows(*encode("4")) and not state.allows(*encode("No"))


def test_a_reply_fits_its_schema_and_gains_no_properties(small, chat):
    schema = takes(city={"type": "string"}, days={"type": "integer", "maximum": 5})
    reply = small.run(chat("Weather in Paris for 2 days?", tokens=40, json_schema=schema))
    value = json.loads(reply.text)
    assert list(value) == ["city", "days"] and value["city"] == "Paris" and value["days"] <= 5


def chain(length):
    links = {f"d{n}": {"$ref": f"#/$defs/d{n + 1}"} for n in range(length)}
    return {"$ref": "#/$defs/d0", "$defs": links | {f"d{length}": {"const": 7}}}


@pytest.mark.parametrize(
    ("schema", "opening"),
    [
        (chain(MAX_SCHEMA_OBJECTS - 3), "7"),
        ({"type": "object", "required": list(map(str, range(MAX_SCHEMA_VALUES - 5)))}, "{"),
    ],
    ids=["references", "required names"],
)
def test_the_longest_chains_allowed_do_not_overflow_the_stack(small, chat, schema, opening):
    assert small.run(chat("Go", tokens=1, json_schema=schema)).text.startswith(opening)


HOSTILE = {
    "long chain": chain(5000),
    "deep": functools.reduce(lambda inner, _: {"items": inner}, range(5000), {}),
    "wide": {"enum": list(range(1_000_000))},
    "endless reference": {"$ref": "#"},
    "missing reference": {"$ref": "other.json#/thing"},
    "unsatisfiable": {"type": "integer", "minimum": 2, "maximum": 1},
    "bad pattern": {"type": "string", "pattern": "(["},
    "wrong kinds": {"type": 5, "properties": [], "required": 3},
    "not JSON": {"const": float("nan")},
    "not an object": [1],
    "exploding": {
        "allOf": [{"anyOf": [takes(**{f"{side}{n}": {}}) for side in "ab"]} for n in range(40)]
    },
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_schema_is_refused(small, chat, name):
    with pytest.raises(InvalidInput):
        raise small.run(chat("Go", json_schema=HOSTILE[name])).last


KEYWORDS = ["type", "properties", "items", "required", "enum", "anyOf", "$ref", "$defs", "a"]
LEAVES = st.sampled_from([None, True, 3, "a", "string", "object", "#", "#/$defs/a", "\ud800"])
JUNK = st.recursive(
    LEAVES, lambda v: st.lists(v, max_size=2) | st.dictionaries(st.sampled_from(KEYWORDS), v)
)


@settings(max_examples=40)
@given(junk=JUNK, name=st.sampled_from(["a", '"\\/', "", "a>b\n", "\0\x7f"]))
def test_any_tool_is_used_or_refused_as_invalid(babbler, chat, junk, name):
    tool = ToolSpec(name, "", {"properties": {"a": junk}})
    last = babbler.run(chat("Go", tokens=2, tools=(tool,), require_tool=True)).last
    assert isinstance(last, InvalidInput) or last.reason == "length"


def test_smollm2_calls_a_tool_unprompted_and_reads_its_result(stepper, weights, chat):
    engine = stepper(
        weights("HuggingFaceTB/SmolLM2-1.7B-Instruct"), context_tokens=512, cache_type="q8_0"
    )
    weather = ToolSpec("weather", "Get the weather in a city.", takes(city={"type": "string"}))
    prompt = chat("What's the weather in Lisbon?", tokens=40, tools=(weather,))
    reply = engine.run(prompt)
    assert reply.calls == [("weather", {"city": "Lisbon"})]
    call = reply.events[-2]
    result = Message("tool", '{"celsius": 23}', tool_call_id=call.id)
    messages = (*prompt.messages, Message("assistant", tool_calls=(call,)), result)
    assert "23" in engine.run(attrs.evolve(prompt, messages=messages)).text


def test_tokens_that_the_grammar_dictates_are_evaluated_together(small, chat, monkeypatch):
    context, batches = small.engine._context, []
    decode = context.decode
    monkeypatch.setattr(context, "decode", lambda *given: batches.append(1) or decode(*given))
    options = {"tools": (LAMP,), "require_tool": True, "parallel_tools": False}
    small.run(prompt := chat("Light the hall.", tokens=99, **options))
    batches.clear()  # the prompt is in the cache now
    reply = small.run(prompt)
    assert reply.calls[0][0] == "lamp" and reply.last.reason == "tool_calls"
    assert len(batches) <= 6 and reply.last.usage.reply_tokens > 25
