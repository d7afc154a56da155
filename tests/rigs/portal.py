"""Using the portal's page as a person does, and listening to what it plays."""

import base64
import io

import PIL.Image
from playwright.sync_api import expect

from omni_core.media import decode_audio

expect.set_options(timeout=30_000)

# Records whatever reaches the loudspeaker, and notes when each piece was due and if it was stopped.
LISTEN = """
window.pieces = [];
const { connect } = AudioNode.prototype;
AudioNode.prototype.connect = function (to) {
  if (to instanceof AudioDestinationNode && this instanceof AnalyserNode) {
    const tap = connect.call(this, this.context.createMediaStreamDestination());
    (window.recorder = new MediaRecorder(tap.stream)).start();
  }
  return connect.call(this, to);
};
const { start } = AudioBufferSourceNode.prototype;
AudioBufferSourceNode.prototype.start = function (at) {
  const piece = { at, seconds: this.buffer.duration, over: false };
  pieces.push(piece);
  this.addEventListener("ended", () => (piece.over = true));
  start.call(this, at);
};
"""
_RECORDING = """new Promise((resolve) => {
  const reader = new FileReader();
  reader.onload = () => resolve(reader.result.split(",").at(-1));
  recorder.ondataavailable = ({ data }) => reader.readAsDataURL(data);
  recorder.stop();
})"""
_STORED = """import("/static/chat/store.js").then(async ({ transact }) => JSON.stringify([
  await transact(({ turns }) => turns.getAll()),
  await transact(({ values }) => values.getAll()),
]))"""


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def field(page):
    return page.get_by_label("Message", exact=True)


def send(page, text):
    field(page).fill(text)
    button(page, "Send").click()


def ask(page, text):
    """Send, and wait for the turn's end. Gives the turn."""
    field(page).wait_for()
    turn = page.locator(".turn").nth(page.locator(".turn").count())
    send(page, text)
    expect(turn).to_have_attribute("aria-busy", "false")
    return turn


def attach(page, *files):
    """Each is a name, a MIME type and bytes."""
    button(page, "Attach").click()
    with page.expect_file_chooser() as choosing:
        button(page, "Files").click()
    choosing.value.set_files([{"name": n, "mimeType": m, "buffer": b} for n, m, b in files])
    page.get_by_label(f"Remove {files[-1][0]}").wait_for()


def picture(name="garden.png"):
    PIL.Image.new("RGB", (64, 48), "seagreen").save(file := io.BytesIO(), "PNG")
    return name, "image/png", file.getvalue()


def stored(page):
    """All that the browser keeps of the conversation, as text."""
    return page.evaluate(_STORED)


def played(page):
    """What a page that ran `LISTEN` has put out."""
    return decode_audio(base64.b64decode(page.evaluate(_RECORDING)))
