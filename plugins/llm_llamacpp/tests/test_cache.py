"""What the engine evaluates, and what it reuses."""

import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from omni_llm_llamacpp.engine import _cache_type
from omni_llm_llamacpp.native import Context, Span
from omni_llm_llamacpp.orders import Goal
from omni_llm_llamacpp.settings import Settings

from omni_core.compute import Lane
from omni_core.contracts import Message

LETTERS = tuple("abcdefgh")
RULES = Message("system", "Answer briefly, plainly and kindly, in one sentence.")


def odds(engine, prompt):
    return engine.run(prompt, Goal.ODDS, openings=LETTERS).last.values


@pytest.fixture(params=["dense", "hybrid"])
def new_engine(request, stepper, weights):
    if request.param == "dense":
        return lambda **options: stepper(weights(), **options)
    return request.getfixturevalue("hybrid")


@pytest.mark.parametrize("heard", ["What is the capital", "What is the capital of Spain"])
def test_a_live_turn_evaluates_each_token_once_and_none_before_its_first(new_engine, chat, heard):
    engine, evaluated = new_engine(), 0
    for text in ("", "What is", heard):
        engine.run(chat(RULES, text, conversation="call"), Goal.PREFILL, Lane.LIVE)
        evaluated += engine.evaluated
    whole = chat(RULES, "What is the capital of Spain?", tokens=1, conversation="call")
    engine.run(whole, Goal.END_OF_TURN, Lane.LIVE)
    assert len(engine.batches) == 1
    evaluated += engine.evaluated
    usage = engine.run(whole, lane=Lane.LIVE).last.usage
    assert engine.batches == []
    assert evaluated == usage.prompt_tokens == usage.cached_tokens


def test_the_verdict_is_the_same_when_its_logits_were_not_kept(small, chat):
    prompt = chat("Where is the nearest station?", conversation="verdict")
    small.run(
        chat("Where is the nearest station to my house", conversation="verdict"), Goal.PREFILL
    )
    rewound = small.run(prompt, Goal.END_OF_TURN).last.values
    assert small.batches == [[8]]  # station ? and the six tokens of the header
    small.run(chat("Where is the nearest station", conversation="verdict"), Goal.PREFILL)
    assert small.run(prompt, Goal.END_OF_TURN).last.values == rewound
    assert rewound[0] > 0.05


@pytest.mark.parametrize("heard", [100, 3], ids=["whole replies", "truncated replies"])
def test_turn_ten_on_a_hybrid_evaluates_only_its_tail(hybrid, chat, heard):
    engine, turns = hybrid(), [RULES]
    for n in range(10):
        turns.append(f"Question {n}?")
        prompt = chat(*turns, conversation="long")
        reply = engine.run(prompt)
        turns.append("An answer to it."[:heard])
    usage = reply.last.usage
    assert usage.prompt_tokens > 300
    assert usage.prompt_tokens - usage.cached_tokens < 90
    assert engine.evaluated < 90 + 16
    assert odds(engine, prompt) == pytest.approx(odds(hybrid(), prompt), rel=1e-3)


@pytest.fixture(scope="module")
def pair(hybrid):
    return hybrid(sequences=3, context_tokens=256), hybrid()


@settings(max_examples=40)
@given(
    jobs=st.lists(
        st.tuples(
            st.lists(st.sampled_from(["", "a b", "a b c.", "x " * 12]), min_size=1, max_size=3),
            st.sampled_from(list(Goal)),
            st.sampled_from(list(Lane)),
            st.sampled_from(["", "one", "two"]),
            st.integers(0, 6),
        ),
        min_size=1,
        max_size=6,
    ),
    aborts=st.integers(0, 400),
)
def test_no_history_of_jobs_and_aborts_changes_a_hybrids_logits(pair, chat, jobs, aborts):
    used, cold = pair
    polls, asked = itertools.count(1), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("omni_llm_llamacpp.engine.interrupt_requested", lambda: next(polls) == aborts)
        for turns, goal, lane, name, steps in jobs:
            prompt = chat(*turns, tokens=5, conversation=name)
            asked.append((prompt, goal, used.add(prompt, goal, lane, LETTERS)))
            for _ in range(steps):
                if not asked[-1][2].ended:
                    used.step()
        used.finish()
    for prompt, goal, outcome in asked:
        while cold.engine._cache.evict(live_too=True):
            pass
        expected = cold.run(prompt, goal, openings=LETTERS)
        if goal is Goal.REPLY:
            assert outcome.text == expected.text
        else:
            assert outcome.last.values == pytest.approx(expected.last.values, rel=1e-2)


@pytest.mark.parametrize(("tokens", "expected"), [(4096, "f16"), (65536, "q8_0")])
def test_only_a_large_cache_is_quantized(small, tokens, expected):
    assert _cache_type(small.engine._model, Settings((), context_tokens=tokens)) == expected


def test_padding_a_batch_changes_no_logits(small):
    tokens = list(range(500, 514))
    context = Context(small.engine._model, tokens=256, sequences=1, threads=1, batch_tokens=16)
    ((padded,),) = context.decode([Span(0, 0, tokens, [13])])
    assert context._batch.n_tokens == 16
    context.remove(0)
    ((followed,),) = context.decode([Span(0, 0, [*tokens, 600, 601], [13])])
    assert (padded == followed).all()


def test_an_interrupt_ends_a_batch_within_one_operation(small, chat, monkeypatch):
    polls = itertools.count(1)
    monkeypatch.setattr("omni_llm_llamacpp.engine.interrupt_requested", lambda: next(polls) >= 50)
    small.batches.clear()
    reply = small.add(chat("What is the capital of Germany, if I may ask?"))
    small.step()
    assert small.batches == [] and next(polls) == 51
    monkeypatch.undo()
    small.finish()
    assert "Berlin" in reply.text


def test_a_burst_writes_the_same_reply_and_stops_at_an_interrupt(small, chat, monkeypatch):
    prompt = chat("Tell me a long story.")
    expected, outcome = small.run(prompt).text, small.add(prompt)
    small.step()
    with monkeypatch.context() as patch:
        patch.setattr("omni_llm_llamacpp.engine.interrupt_requested", lambda: True)
        small.batches.clear()
        small.step(burst_s=600)
    assert small.batches == [[1]]
    small.step(burst_s=600)
    assert (outcome.ended, outcome.text) == (True, expected)


def test_token_steps_never_poll_for_an_interrupt(small, chat, monkeypatch):
    prompt, polls = chat("Name a colour."), []
    small.run(prompt, Goal.END_OF_TURN)
    monkeypatch.setattr("omni_llm_llamacpp.engine.interrupt_requested", lambda: polls.append(1))
    assert small.run(prompt).text
    assert not polls


def test_simultaneous_replies_share_their_batches_and_their_prefix(new_engine, chat):
    engine = new_engine()
    schema = {"type": "string", "pattern": "^[ab]{40}$"}
    replies = [engine.add(chat(RULES, f"{n} Go.", json_schema=schema)) for n in range(4)]
    engine.finish()
    assert [1, 1, 1, 1] in engine.batches
    first, *later = (reply.last.usage.cached_tokens for reply in replies)
    assert first == 0 and min(later) > 15


def test_requests_leave_a_live_conversation_cached(hybrid, chat):
    engine = hybrid(sequences=2, context_tokens=256)
    live = chat(RULES, "Hello there.", conversation="call")
    engine.run(live, Goal.END_OF_TURN, Lane.LIVE)
    for n in range(6):
        engine.add(chat(f"{n} " * 20))
    engine.finish()
    usage = engine.run(live, lane=Lane.LIVE).last.usage
    assert usage.cached_tokens == usage.prompt_tokens


def test_jobs_that_outgrow_the_cache_together_wait_and_do_not_fail(hybrid, chat):
    engine = hybrid(context_tokens=256)
    words = [f"{n}" * 120 for n in range(4)]
    replies = [engine.add(chat(w[:30], tokens=200, json_schema={"const": w})) for w in words]
    engine.finish()
    assert [reply.text for reply in replies] == [f'"{word}"' for word in words]


def test_a_reply_that_fills_the_context_ends_for_length(stepper, weights, chat):
    engine = stepper(weights(), context_tokens=256)
    schema = {"type": "string", "minLength": 5000}
    finish = engine.run(chat("Go on. " * 72, tokens=None, json_schema=schema)).last
    assert finish.reason == "length"
    assert finish.usage.prompt_tokens + finish.usage.reply_tokens == 256


def test_a_live_turn_takes_the_only_sequence_from_a_request(hybrid, chat):
    engine = hybrid(sequences=1)
    prompt = chat("First", tokens=40, json_schema={"type": "string", "pattern": "^[ab]{20}$"})
    request = engine.add(prompt)
    while not request.text:
        engine.step()
    live = engine.add(chat("Second"), lane=Lane.LIVE)
    while not live.ended:
        engine.step()
    assert not request.ended
    engine.finish()
    assert re.fullmatch('"[ab]{20}"', request.text)
