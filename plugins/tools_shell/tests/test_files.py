import hashlib
import os
import threading
from contextlib import suppress
from pathlib import Path, PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st
from omni_tools_shell import files
from omni_tools_shell.workspace import Workspace

from omni_core.errors import InvalidInput
from omni_core.testing import running_tools


@pytest.fixture
def root(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/secret").write_text("hush")
    (tmp_path / "workspace").mkdir()
    return tmp_path / "workspace"


@pytest.fixture
async def tools(home, root):
    tables = {"plugins": {"tools_shell": {"workspace": str(root)}}}
    async with running_tools(home, tables=tables) as tools:
        yield tools


@pytest.fixture
def file(tools):
    async def call(action, path, **more):
        return await tools.call("workspace_file", action=action, path=path, **more)

    return call


def untouched(root):
    return {p.name: p.read_text() for p in (root.parent / "outside").iterdir()} == {
        "secret": "hush"
    }


async def test_a_file_is_written_read_in_pages_and_edited(file, root):
    written = await file("write", "a/b.txt", content="one twö one")
    assert written.result["created"] and not written.untrusted
    assert written.result["sha256"] == hashlib.sha256("one twö one".encode()).hexdigest()
    page = await file("read", "/workspace/a/b.txt", offset_chars=4, max_chars=3)
    assert (page.result["content"], page.result["truncated"], page.untrusted) == ("twö", True, True)
    (root / "a/b.txt").chmod(0o755)
    assert (
        await file("replace", "a/b.txt", old_text="one", new_text="", expected_occurrences=2)
    ).ok
    assert (root / "a/b.txt").read_text() == " twö " and os.access(root / "a/b.txt", os.X_OK)
    listed = await file("list", ".")
    assert listed.untrusted and listed.result["entries"] == [
        {"path": "a", "type": "directory"},
        {"path": "a/b.txt", "type": "file", "bytes": 6},
    ]


@pytest.mark.parametrize(
    ("action", "more", "problem"),
    [
        ("replace", {"old_text": "1", "new_text": "2"}, "occurs 2 times"),
        ("replace", {"old_text": "]", "new_text": ""}, "not a valid .json file at line 1"),
        ("replace", {"old_text": "", "new_text": "2"}, "needs old_text"),
        ("write", {}, "needs content"),
        ("write", {"content": "[]", "expected_sha256": "0"}, "expected_sha256"),
        ("write", {"content": "[" * 60_000}, "not a valid"),
        ("write", {"content": "1" * 65_537}, "maxLength"),
        ("mkdir", {}, "is a file"),
    ],
)
async def test_a_bad_change_is_explained_and_loses_nothing(file, root, action, more, problem):
    (root / "a.json").write_text("[1, 1]")
    assert problem in (await file(action, "a.json", **more)).result["message"]
    assert {p.name: p.read_text() for p in root.iterdir()} == {"a.json": "[1, 1]"}


async def test_python_is_checked_and_other_bytes_are_kept(file, root):
    assert "line 2" in (await file("write", "a.py", content="a = 1\ndef (")).result["message"]
    (root / "old.txt").write_bytes(b"caf\xe9\r\nport 80")
    assert (await file("replace", "old.txt", old_text="80", new_text="81")).ok
    assert (root / "old.txt").read_bytes() == b"caf\xe9\r\nport 81"


async def test_links_and_dots_do_not_leave_the_workspace(file, tools, root):
    outside = root.parent / "outside"
    (root / "folder").symlink_to(outside)
    (root / "link").symlink_to(outside / "secret")
    (root / "dangling").symlink_to(outside / "new")
    os.mkfifo(root / "pipe")
    paths = ["../outside/secret", "a/../../outside/secret", f"{outside}/secret", "folder/secret"]
    for path in [*paths, "link", "dangling", "/workspace/../outside", "folder/new", "pipe", "a\0"]:
        for action in ("read", "list", "write", "replace", "mkdir"):
            done = await file(action, path, content="x", old_text="hush", new_text="x")
            assert done.result.get("error") == "ToolInputError", (action, path)
    assert "secret" not in str((await file("list", ".")).result)
    assert (await tools.call("file_search", query="hush")).result["results"] == []
    assert untouched(root)


def test_a_link_swapped_in_meanwhile_is_not_followed(root):
    workspace, path, over = Workspace(root), PurePosixPath("place/secret"), threading.Event()
    (root / "real").mkdir()
    (root / "real/secret").write_text("mine")
    (root / "link").symlink_to(root.parent / "outside")

    def swap():
        while not over.is_set():
            for name in ("real", "link"):
                with suppress(OSError):
                    (root / name).rename(root / "place")
                    (root / "place").rename(root / name)

    (swapper := threading.Thread(target=swap)).start()
    seen = []
    try:
        while seen.count(b"mine") < 200 or seen.count("link") < 200:
            try:
                seen.append(workspace.read(path))
            except InvalidInput as error:
                seen += ["link"] * ("link" in str(error))
    finally:
        over.set()
        swapper.join()
    assert b"hush" not in seen


def test_a_folder_swapped_for_a_link_during_a_write_is_not_followed(root, monkeypatch):
    (root / "place").mkdir()
    fsync = os.fsync

    def swap_then_sync(held):
        if not (root / "moved").exists():
            (root / "place").rename(root / "moved")
            (root / "place").symlink_to(root.parent / "outside")
        fsync(held)

    monkeypatch.setattr(os, "fsync", swap_then_sync)
    files.write(Workspace(root), PurePosixPath("place/secret"), b"mine", None)
    assert untouched(root) and (root / "moved/secret").read_text() == "mine"


@given(st.lists(st.sampled_from(["..", ".", "", "/", "a", "workspace", "srv", "~", "\0"])))
def test_any_path_is_refused_or_inside(names):
    with suppress(InvalidInput):
        path = Workspace(Path("/srv/a")).locate("/".join(names))
        assert not path.is_absolute() and ".." not in path.parts and "\0" not in str(path)


async def test_search_finds_names_and_lines_and_is_bounded(tools, file, root):
    (root / "Lease notes.txt").write_text("first\nThe LEASE ends in May\n")
    (root / "binary").write_bytes(b"\0 lease")
    found = await tools.call("file_search", query="lease")
    assert found.untrusted and found.result["results"] == [
        {"path": "Lease notes.txt"},
        {"path": "Lease notes.txt", "line": 2, "text": "The LEASE ends in May"},
    ]
    for number in range(250):
        (root / f"lease{number}").touch()
    many = (await tools.call("file_search", query="lease", max_results=4)).result
    assert (len(many["results"]), many["truncated"]) == (4, True)
    listed = (await file("list", ".")).result
    assert (len(listed["entries"]), listed["truncated"]) == (200, True)


async def test_the_workspaces_own_name_means_its_top_unless_a_folder_has_it(file, root):
    await file("write", "workspace/a.txt", content="top")
    assert (await file("list", "workspace")).result["entries"][0]["path"] == "a.txt"
    (root / "workspace").mkdir()
    assert (await file("list", "workspace")).result["entries"] == []
