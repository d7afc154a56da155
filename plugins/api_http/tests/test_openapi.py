"""The document is true: requests drawn from it, sound or spoilt, get only the replies it lists."""

import json
import re

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from omni_api_http import ollama, openai
from omni_api_http.routes import FORM

from omni_core.testing import tone

POSTS = [route.path for route in (*ollama.ROUTES, *openai.ROUTES) if route.method == "POST"]
QUICK = settings(max_examples=100, suppress_health_check=list(HealthCheck))
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
ANYTHING = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def server(serving):
    with serving() as server:
        yield server


@pytest.fixture(scope="module")
def document(server):
    return server.http.get("/openapi.json").json()


@pytest.fixture(scope="module")
def files(made):
    whole = [made.wav(tone(0.6)), made.picture(), made.video(sound=tone(1), seconds=1)]
    return [*whole, *whole, *(data[: len(data) // 2] for data in whole), b""]


@pytest.fixture(scope="module")
def draw_from(document, files, made):
    """Values for a schema. Now and then a part is replaced by anything at all."""
    words = ["user", "USER", "assistant", "tool", "chat", "transcribe", "describe", "synthesize"]
    words += ["audio", "text", "always", "en", "fr-CA", "a-conversation-key"]

    def value(draw, chance, schema, name=""):
        if chance.random() < 0.02 or not set(schema or ()) - {"default"}:
            return draw(ANYTHING)
        if reference := schema.get("$ref"):
            return value(draw, chance, document["components"]["schemas"][reference.split("/")[-1]])
        if options := schema.get("anyOf"):
            return value(draw, chance, chance.choice(options), name)
        if "enum" in schema:
            return chance.choice(schema["enum"])
        match schema["type"]:
            case "object" if "properties" in schema:
                usual = [*schema.get("required", ()), "messages", "content", "prompt"]
                wanted = [k for k in schema["properties"] if k in usual or chance.random() < 0.2]
                return {key: value(draw, chance, schema["properties"][key], key) for key in wanted}
            case "object" if name in ("session", "response"):
                return value(draw, chance, document["paths"]["/v1/realtime"]["get"]["x-session"])
            case "object":
                return {"a": draw(ANYTHING)}
            case "array":
                return [
                    value(draw, chance, schema.get("items"), name)
                    for _ in range(chance.choice([0, 1, 1, 1, 2]))
                ]
            case "string" if "pattern" in schema:
                return chance.choice([w for w in words if re.search(schema["pattern"], w)])
            case "string" if re.fullmatch(
                "data|url|file|.*audio|.*_url|audios|images|videos", name
            ):
                return made.b64(chance.choice(files))
            case "string":
                return draw(st.text(min_size=1, max_size=12))
            case "integer" | "number":
                return chance.choice(
                    [schema.get("minimum", 1), schema.get("maximum", 2**31 - 1), 1]
                )
            case "boolean":
                return chance.random() < 0.5

    def draw_from(data, schema):
        return value(data.draw, data.draw(st.randoms(use_true_random=True)), schema)

    return draw_from


def check(document, operation, reply):
    assert reply.status_code < 500, reply.text
    content = operation["responses"][str(reply.status_code)]["content"]
    schema = content[reply.headers["content-type"].partition(";")[0]].get("schema")
    if schema:
        jsonschema.validate(reply.json(), schema | {"components": document["components"]})
    else:
        assert b'"internal_error"' not in reply.content
        assert b"log has the details" not in reply.content


def test_the_document_lists_exactly_the_routes_that_are_served(server, document):
    served = {
        (re.sub(r"<\w+:(\w+)>", r"{\1}", rule.rule), method.lower())
        for rule in server.api.app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
    }
    assert served == {(path, method) for path, item in document["paths"].items() for method in item}
    for schema in document["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)


def test_every_get_replies_as_documented(server, document):
    for path, item in document["paths"].items():
        if "get" in item and path != "/v1/realtime":
            reply = server.http.get(path.format(model="scripted"))
            assert reply.is_success, path
            check(document, item["get"], reply)


@pytest.mark.parametrize("path", POSTS)
def test_no_request_gets_a_500_or_an_undocumented_reply(server, document, draw_from, files, path):
    operation, statuses = document["paths"][path]["post"], set()
    ((kind, content),) = operation["requestBody"]["content"].items()
    validator = jsonschema.Draft202012Validator(
        content["schema"] | {"components": document["components"]}
    )

    @QUICK
    @given(st.data())
    def send(data):
        body = draw_from(data, content["schema"])
        if kind == FORM and isinstance(body, dict):
            form = {key: str(value) for key, value in body.items() if key != "file"}
            upload = {"file": data.draw(st.sampled_from(files))}
            reply = server.http.post(path, data=form, files=upload)
        else:
            reply = server.http.post(path, content=json.dumps(body))
            assert validator.is_valid(body) or not reply.is_success
        check(document, operation, reply)
        statuses.add(reply.status_code)

    send()
    assert 200 in statuses, "some requests should get past the checks"


@QUICK
@given(body=st.binary(max_size=40), path=st.sampled_from(POSTS), framed=st.booleans())
def test_arbitrary_bytes_are_refused(server, document, body, path, framed):
    start = b'--b\r\nContent-Disposition: form-data; name="file"' if framed else b"?"
    headers = {"Content-Type": f"{FORM}; boundary=b"}
    reply = server.http.post(path, content=start + body + b"\r\n--b--\r\n", headers=headers)
    assert reply.is_client_error
    check(document, document["paths"][path]["post"], reply)


@QUICK
@given(data=st.data())
def test_a_call_survives_any_events(server, document, draw_from, data):
    schema = document["paths"]["/v1/realtime"]["get"]["x-client-events"]
    with server.socket(max_queue=None) as call:
        for _ in range(6):
            call.send(json.dumps(draw_from(data, schema)))
        call.send(json.dumps({"event_id": "the last"}))
        while "the last" not in (event := call.recv(timeout=30)):
            assert "server_error" not in event
