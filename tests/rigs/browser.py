"""A real Chromium whose microphone plays a file, and whose camera shows a test card.

Playwright's blocking API runs an event loop of its own, so keep async tests in other modules.
"""

import os
from contextlib import contextmanager

import numpy as np
import soundfile
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PLAIN_HOST = "omni.test"  # reaches loopback, but is no secure context

FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--no-first-run",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP {PLAIN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


class Chromium:
    def __init__(self, browser, microphone):
        self._browser = browser
        self._microphone = microphone
        self.faults = []  # uncaught errors, and what the content security policy refused

    def open(self, url, script="", **options):
        """A page in a browser of its own, which shares no storage. `script` runs before it."""
        usual = {"permissions": ["microphone", "camera"], "service_workers": "block", **DESKTOP}
        context = self._browser.new_context(**usual | {"reduced_motion": "reduce"} | options)
        context.add_init_script(script)
        context.on("weberror", lambda raised: self.faults.append(str(raised.error)))
        context.on("console", self._note)
        page = context.new_page()
        page.goto(url)
        return page

    def will_hear(self, samples, rate=16_000):
        """What the microphone picks up, once, from when a page next opens it."""
        # At the end of the file, Chromium goes on repeating its last block.
        soundfile.write(self._microphone, np.pad(samples, (0, rate)), rate, "PCM_16")

    def close_pages(self):
        for context in self._browser.contexts:
            context.close()

    def _note(self, message):
        if "Content Security Policy" in message.text or "Trusted" in message.text:
            self.faults.append(message.text)


@contextmanager
def running_chromium(program, folder, pulse=None):
    """With a `Pulse`, its microphone and loudspeaker are used instead."""
    microphone = folder / "microphone.wav"
    fakes = (
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}%noloop",
    )
    options = {"args": [*FLAGS, *fakes]}
    if pulse:
        options = {
            "args": FLAGS,
            "env": os.environ | pulse.env,
            "ignore_default_args": ["--mute-audio"],
        }
    with sync_playwright() as playwright:
        chromium = Chromium(
            playwright.chromium.launch(executable_path=program, **options), microphone
        )
        chromium.will_hear([0.0] * 1600)
        yield chromium


def accessibility_faults(page):
    """What axe-core rates serious or critical."""
    return [
        f"{violation['id']}: {node['html']}\n{node['failureSummary']}"
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
