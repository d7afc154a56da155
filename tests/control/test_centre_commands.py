"""The commands behind the control centre and the indicator, on a real `omni run`."""

import base64
import tomllib

import pytest
from models.mock_hub import Hub
from rigs.process import wait_until
from rigs.workshop import PROFILE, running_workshop

from omni_core.errors import InvalidInput, ModelError, ProfileError, UnreadableMedia, Unsupported


@pytest.fixture(scope="module")
def hub():
    with Hub().serving() as hub:
        yield hub


@pytest.fixture(scope="module")
def omni(tmp_path_factory, hub):
    with running_workshop(tmp_path_factory.mktemp("workshop"), hub) as omni:
        yield omni


@pytest.fixture
def file(omni):
    yield omni.omni.profile
    if omni.omni.profile.read_text() != PROFILE:
        omni.omni.profile.write_text(PROFILE)
        omni.after(omni("reload"))


def save(omni, **changes):
    changes = [{"key": key.split("__"), "value": value} for key, value in changes.items()]
    return omni("settings.save", changes=changes)


def test_models_that_cannot_run_are_listed_with_the_reason_and_refused(omni):
    assert omni.model("acme/small")["state"] == "active"
    assert "needs about 100000 GiB" in omni.model("acme/vast")["unfit"]
    assert "needs a GPU" in omni.model("acme/bridge")["unfit"]
    with pytest.raises(Unsupported, match="needs a GPU"):
        omni("models.download", plugin="workshop", name="acme/bridge")
    with pytest.raises(InvalidInput, match="in use"):
        omni("models.delete", name="acme/small")
    with pytest.raises(ModelError, match="does not exist"):
        omni("models.activate", plugin="workshop", name="acme/unheard-of")


def test_a_model_is_downloaded_paused_resumed_activated_and_deleted(omni, hub, file):
    large = {"plugin": "workshop", "name": "acme/large"}
    hub.flowing.clear()
    omni("models.download", **large)
    wait_until(lambda: omni.model("acme/large")["fraction"] is not None)
    omni("models.pause", name="acme/large")
    assert omni.model("acme/large")["state"] == "paused"
    hub.flowing.set()

    assert not omni.after(omni("models.activate", **large))["problem"]
    assert hub.transfers[-1].start > 0
    assert [omni.model(f"acme/{size}")["state"] for size in ("large", "small")] == [
        "active",
        "ready",
    ]
    assert '"acme/small",  # the one that I trust' in file.read_text()

    omni.after(omni("models.activate", plugin="workshop", name="acme/small"))
    assert omni("models.delete", name="acme/large") > 3_000_000
    assert omni.model("acme/large")["state"] == "absent"


def test_a_model_that_fails_to_start_is_rolled_back_but_a_new_permission_is_not(omni, file):
    save(omni, assistant__temperature=0.5, tools__rules__paint="deny")
    status = omni.after(omni("models.activate", plugin="workshop", name="acme/cracked"))
    assert "The weights are cracked" in status["problem"]
    assert omni.model("acme/small")["state"] == "active"
    assert omni("ask", text="hello", tools=False)["text"] == "You said hello."
    assert file.read_text().startswith(PROFILE)
    rest = tomllib.loads(file.read_text().removeprefix(PROFILE))
    assert rest == {"tools": {"rules": {"paint": "deny"}}}


def test_what_the_user_wrote_is_never_rolled_back(omni, file):
    save(omni, assistant__temperature=0.5)
    theirs = file.read_text().replace("acme/small", "acme/cracked")
    file.write_text(theirs)
    assert "The file is unchanged" in omni.after(omni("reload"))["problem"]
    assert file.read_text() == theirs


def test_a_bad_setting_saves_nothing(omni, file):
    with pytest.raises(ProfileError, match=r"call\.mode: expected 'always'"):
        save(omni, assistant__temperature=0.5, call__mode="sometimes")
    with pytest.raises(ProfileError, match="no such plugin"):
        save(omni, plugins__nothing__enabled=True)
    assert file.read_text() == PROFILE


def test_permissions_and_voices_apply_at_once_and_the_rest_on_reload(omni, file):
    assert not save(omni, tools__rules__paint="deny")["pending"]
    assert {tool["name"]: tool["rule"] for tool in omni("tools.list")}["paint"] == "deny"
    assert omni("voices.choose", name="bass")["names"] == ["bass", "alto"]
    assert not omni("settings.get")["pending"]

    saved = save(omni, call__mode="push", plugins__workshop__api_key="swordfish")
    assert saved["pending"]
    assert "swordfish" not in str(saved)
    omni("call.mute")
    status = omni.after(omni("reload"))
    assert status["calls"] == [{"source": "microphone", "state": "muted", "mode": "push"}]
    assert omni("voices.list")["names"][0] == "bass"
    assert not omni("settings.get")["pending"]


def test_a_voice_needs_a_real_recording(omni):
    with pytest.raises(UnreadableMedia):
        omni("voices.add", name="mine", data=base64.b64encode(b"words").decode())
    with pytest.raises(InvalidInput, match="Did you mean 'bass'"):
        omni("voices.choose", name="base")


def test_with_no_portal_there_is_no_link(omni):
    with pytest.raises(Unsupported, match="portal_web"):
        omni("links.create", name="guest")
    assert omni("links.list")["links"] == []
