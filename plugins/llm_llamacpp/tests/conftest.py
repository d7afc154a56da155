import functools
import itertools
from contextlib import asynccontextmanager

import anyio
import attrs
import pytest
from omni_llm_llamacpp.component import LlamaCpp
from omni_llm_llamacpp.engine import Engine
from omni_llm_llamacpp.limits import checked
from omni_llm_llamacpp.orders import Goal, Odds, Order, Step
from omni_llm_llamacpp.settings import Settings
from omni_llm_llamacpp.weights import plan

from omni_core.compute import Compute, ComputeSettings, Lane, Scheduler
from omni_core.contracts import Finish, Message, Prompt, Sampling, TextDelta, ToolCall
from omni_core.errors import OmniError
from omni_core.models import ModelStore
from omni_core.tasks import task_group

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="session")
def chat():
    """Makes a greedy prompt. Plain strings are the user's and the assistant's by turns."""

    def make(*turns, tokens=16, sampling=None, **options):
        roles = itertools.cycle(["user", "assistant"])
        messages = [t if isinstance(t, Message) else Message(next(roles), t) for t in turns]
        sampling = {"max_tokens": tokens, "temperature": 0} | (sampling or {})
        return Prompt(tuple(messages), Sampling(**sampling), **options)

    return make


@pytest.fixture(scope="session")
def weights(new_home):
    @functools.cache
    def resolve(name=SMALL, kind="Q4_0"):
        find = functools.partial(ModelStore(new_home()).resolve, variant=kind)
        return anyio.run(find, [name], functools.partial(plan, kind)).files[0]

    return resolve


@pytest.fixture(scope="session")
def started(new_home):
    """Runs the component, with its worker process."""

    @asynccontextmanager
    async def start(name=SMALL, scheduler=None, **settings):
        home = new_home()
        compute = Compute(ComputeSettings(threads=1), home, scheduler or Scheduler())
        model = LlamaCpp(Settings((name,), **settings), ModelStore(home), compute)
        async with task_group() as tasks:
            await model.start(tasks)
            yield model
            tasks.cancel_scope.cancel()

    return start


@attrs.define
class Outcome:
    events: list = attrs.Factory(list)

    @property
    def ended(self):
        return bool(self.events) and isinstance(self.events[-1], Finish | Odds | OmniError)

    @property
    def last(self):
        return self.events[-1]

    @property
    def text(self):
        return "".join(event.text for event in self.events if isinstance(event, TextDelta))

    @property
    def calls(self):
        return [(e.name, e.arguments) for e in self.events if isinstance(e, ToolCall)]


class Stepper:
    """The real engine in this process, stepped by hand, with a record of its batches."""

    def __init__(self, file, projector=None, **settings):
        self.engine = Engine(file, Settings((), **settings), 1, projector)
        self.batches = []  # for each, how many tokens each sequence had in it
        self._numbers = itertools.count()
        self._jobs = {}
        decode = self.engine._context.decode

        def recorded(spans, abort=None):
            outputs = decode(spans, abort)
            self.batches.append([len(span.tokens) for span in spans])
            return outputs

        self.engine._context.decode = recorded

    @property
    def evaluated(self):
        return sum(map(sum, self.batches))

    def add(self, prompt, goal=Goal.REPLY, lane=Lane.API, openings=()):
        outcome = Outcome()
        self._jobs[next(self._numbers)] = Order(goal, lane, checked(prompt), openings), outcome
        return outcome

    def cancel_all(self):
        self._jobs.clear()

    def step(self, burst_s=0):
        orders = {number: order for number, (order, _) in self._jobs.items()}
        received = {number: len(outcome.events) for number, (_, outcome) in self._jobs.items()}
        lane = max(order.lane for order in orders.values())
        for number, events in self.engine.step(Step(lane, received, orders, burst_s)).news.items():
            self._jobs[number][1].events += events
        self._jobs = {number: job for number, job in self._jobs.items() if not job[1].ended}

    def finish(self):
        while self._jobs:
            self.step()

    def run(self, *args, **options):
        """One job from start to end, after which `batches` holds only its own."""
        self.batches.clear()
        outcome = self.add(*args, **options)
        self.finish()
        return outcome


@pytest.fixture(scope="session")
def stepper():
    return Stepper


@pytest.fixture(scope="session")
def small(weights):
    return Stepper(weights())


@pytest.fixture(scope="session")
def hybrid(shared):
    """Makes engines on a Qwen3.5 trunk with random weights, and one of Qwen's real templates."""

    def make(template="Qwen3.5-4B", **settings):
        template = shared / "models" / "templates" / f"{template}.jinja"
        return Stepper(shared / "models" / "qwen35.gguf", chat_template=template, **settings)

    return make
