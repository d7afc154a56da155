from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import pytest
from anyio.from_thread import start_blocking_portal
from omni_api_http.server import HttpApi
from rigs.browser import running_chromium

from omni_core import testing
from omni_core.contracts import ModelCard
from omni_core.control import Tokens


@pytest.fixture(scope="module")
def chromium(program, tmp_path_factory):
    with running_chromium(program("chromium"), tmp_path_factory.mktemp("chromium")) as chromium:
        yield chromium


@pytest.fixture
def browser(chromium):
    """`browser.open(site.link)` gives a page. An uncaught error or a CSP refusal fails the test."""
    chromium.faults.clear()
    yield chromium
    chromium.close_pages()
    assert not chromium.faults


@pytest.fixture(scope="session")
def serving(new_home):
    """The portal on scripted components: `with serving(*given, plugins={...}) as site`."""

    @contextmanager
    def serve(*given, home=None, plugins=(), **tables):
        parts = {
            "language": testing.ScriptedLanguage(card=ModelCard("tiny", 4096, True, True, True)),
            "speech": testing.ScriptedSpeech(seconds_per_word=0.05),
            "transcriber": testing.ScriptedTranscriber(),
            "vad": testing.LoudnessVoiceActivity(),
        }
        tables["plugins"] = {"api_http": {"port": 0}, "portal_web": {}} | dict(plugins)
        home = home or new_home()
        runtime = testing.scripted_runtime(home, *given, *parts.values(), tables=tables)
        runtime.frontends()
        api, tokens = runtime.get(HttpApi), runtime.get(Tokens)
        headers = {"Authorization": f"Bearer {tokens.owner_token}"}
        with (
            start_blocking_portal() as loop,
            loop.wrap_async_context_manager(runtime.running()),
            httpx.Client(base_url=api.url, headers=headers, trust_env=False, verify=False) as http,
        ):
            link = f"{api.url}/#token={tokens.owner_token}"
            about = {"url": api.url, "link": link, "http": http, "tokens": tokens, "home": home}
            yield SimpleNamespace(runtime=runtime, loop=loop, **about, **parts)

    return serve


@pytest.fixture
def site(serving):
    with serving() as site:
        yield site
