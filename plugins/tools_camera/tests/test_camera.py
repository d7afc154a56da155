"""Video files stand in for cameras."""

import io
from pathlib import Path

import anyio
import av
import numpy as np
import PIL.Image
import psutil
import pytest
from rigs import tiny_qwen
from rigs.house import call

from omni_core.contracts import (
    OWNER,
    Cameras,
    Language,
    Message,
    ModelCard,
    Observer,
    Principal,
    Prompt,
    Sampling,
    TextDelta,
    ToolAccess,
    ToolCall,
    ToolStarted,
    Turn,
)
from omni_core.errors import Unsupported
from omni_core.profile import Profile
from omni_core.runtime import Runtime
from omni_core.testing import ScriptedLanguage, running_tools
from omni_core.turn import Pipeline

SEEING = ModelCard("scripted", 4096, sees=True, tools=True)


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    """A red camera and a blue one. In both, green rises by 100 a second, like a clock."""
    folder = tmp_path_factory.mktemp("cameras")
    for name, channel, size in (("video0.mkv", 0, (320, 240)), ("video1.mkv", 2, (640, 360))):
        with av.open(folder / name, "w") as file:
            stream = file.add_stream("mjpeg", 20, width=size[0], height=size[1], pix_fmt="yuvj420p")
            for number in range(50):
                pixels = np.zeros((size[1], size[0], 3), np.uint8)
                pixels[..., channel], pixels[..., 1] = 250, 5 * number
                file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
    return folder


def tables(films, **settings):
    usual = {"allowed": True, "devices": [f"{films}/video*"], "warm_up_s": 0, "clip_s": 0.4}
    return {"plugins": {"tools_camera": usual | settings}}


@pytest.fixture
def cameras(home, films):
    def run(*given, **settings):
        given = given or [ScriptedLanguage(card=SEEING)]
        return running_tools(home, *given, tables=tables(films, **settings))

    return run


def opened(films):
    return [f.path for f in psutil.Process().open_files() if Path(f.path).parent == films]


def edges(image):
    """The colours at the left and right of a picture."""
    pixels = np.asarray(PIL.Image.open(io.BytesIO(image.data)), int)
    return pixels[50, 10], pixels[50, -10]


async def test_a_still_joins_every_camera_and_leaves_none_open(cameras, films):
    async with cameras(warm_up_s=0.3) as tools:
        assert not opened(films)
        receipt = await tools.call("request_camera_view")
        assert not opened(films)
    (image,) = receipt.images
    left, right = edges(image)
    assert receipt.untrusted and receipt.result["cameras"] == 2
    assert PIL.Image.open(io.BytesIO(image.data)).size == (320 + 426, 240)
    assert left[0] > 200 > 40 > left[2] and right[2] > 200 > 40 > right[0]
    assert min(left[1], right[1]) >= 20  # the first, unsettled frames were dropped


async def test_a_clip_shows_time_passing_in_every_camera_together(cameras):
    async with cameras(clip_frames=3, clip_s=0.8, max_width=400) as tools:
        receipt = await tools.call("request_camera_view", mode="motion")
    clocks = np.array([[side[1] for side in edges(image)] for image in receipt.images])
    assert clocks.shape == (3, 2) and (np.diff(clocks, axis=0) > 0).all()
    assert (abs(clocks[:, 0] - clocks[:, 1]) < 40).all()
    assert PIL.Image.open(io.BytesIO(receipt.images[0].data)).width <= 400


async def test_a_broken_camera_is_named_and_left_out(cameras, films, tmp_path):
    (broken := tmp_path / "broken").write_text("no video")
    devices = [str(broken), "/dev/null", str(tmp_path / "unplugged"), f"{films}/video1.mkv"]
    async with cameras(devices=devices) as tools:
        result = (await tools.call("request_camera_view")).result
    assert result["cameras"] == 1
    assert [each.split()[0] for each in result["unavailable"]] == ["broken", "null", "unplugged"]
    assert "ioctl" in result["unavailable"][1]  # so V4L2 itself was asked
    for devices, message in (([str(broken)], "No camera works: broken"), ([], "No camera was")):
        async with cameras(devices=devices) as tools:
            assert message in (await tools.call("request_camera_view")).result["message"]


async def test_cameras_stay_shut_unless_allowed_and_of_use(home, cameras, monkeypatch):
    monkeypatch.setattr("omni_tools_camera.bank.Camera", lambda *_: pytest.fail("opened"))
    by_default = {"plugins": {"tools_camera": {}}}
    async with running_tools(home, ScriptedLanguage(card=SEEING), tables=by_default) as tools:
        assert "switched off" in (await tools.call("request_camera_view")).result["message"]
        with pytest.raises(Unsupported):
            await tools.runtime.get(Cameras).live().__aenter__()
    async with cameras(ScriptedLanguage()) as tools:
        assert "cannot see" in (await tools.call("request_camera_view")).result["message"]
    async with cameras() as tools:
        guest = tools.within(principal=Principal("guest", frozenset({"converse"})))
        assert (await guest.call("request_camera_view")).result["error"] == "tool_not_allowed"


async def test_a_live_view_shares_the_cameras_and_ends_with_the_switch(cameras, films):
    async with cameras() as tools:
        switch = tools.runtime.get(Cameras)
        async with switch.live() as frames:
            assert edges(await anext(frames))[0][0] > 200
            assert (await tools.call("request_camera_view")).ok
            assert len(opened(films)) == 2
            switch.allow(False)
            with anyio.fail_after(10):
                while opened(films):  # noqa: ASYNC110
                    await anyio.sleep(0.02)
            assert [frame async for frame in frames] == []


async def test_a_second_model_describes_the_view_for_one_that_cannot_see(cameras):
    class Eyes(Observer):
        sees = True

        async def sight(self, pictures):
            return f"{len(pictures)} picture"

    async with cameras(ScriptedLanguage(), Eyes()) as tools:
        assert (await tools.call("request_camera_view")).result["visual_observation"] == "1 picture"


async def test_a_question_gets_one_look_and_one_answer_from_the_picture(home, films):
    def insatiable(prompt):
        if prompt.tools:
            looked = any(message.role == "tool" for message in prompt.messages)
            return call("request_camera_view", mode="motion" if looked else "still")
        (image,) = (each for message in prompt.messages for each in message.media)
        return "It is red." if edges(image)[0][0] > 200 else "It is not red."

    language = ScriptedLanguage(insatiable, card=SEEING)
    runtime = Runtime(Profile("test", Path("test.toml"), "", tables(films)), home, given=[language])
    asked = Prompt((Message("user", "What colour is my shirt?"),))
    pipeline = runtime.get(Pipeline)
    async with runtime.running(), pipeline.run(Turn(asked, OWNER, tools=ToolAccess())) as events:
        seen = [event async for event in events]
    assert sum(isinstance(event, ToolStarted) for event in seen) == 1
    assert "".join(event.text for event in seen if isinstance(event, TextDelta)) == "It is red."


async def test_the_picture_reaches_a_real_engine_in_a_tool_result(home, films, tmp_path):
    """Its weights are random, so only the size of its prompt can tell."""
    profile = tables(films)
    profile["plugins"]["llm_llamacpp"] = {
        "model": str(tiny_qwen.write_trunk(tmp_path / "trunk.gguf")),
        "projector": str(tiny_qwen.write_projector(tmp_path / "projector.gguf")),
    }
    async with running_tools(home, tables=profile) as tools:
        language, sizes = tools.runtime.get(Language), []
        called = Message("assistant", tool_calls=(ToolCall("1", "request_camera_view", {}),))
        for media in ((), (await tools.call("request_camera_view")).images):
            told = (
                Message("user", "Look."),
                called,
                Message("tool", "{}", media, tool_call_id="1"),
            )
            deltas = [each async for each in language.generate(Prompt(told, Sampling(1)))]
            sizes.append(deltas[-1].usage.prompt_tokens)
    assert sizes[1] > sizes[0] + 10
