from omni_core.control.records import add_record_commands
from omni_core.tools import append_record


async def test_a_plugins_audit_is_exported_and_erased_with_the_gates(home):
    class Commands(dict):
        add = dict.__setitem__

    add_record_commands(commands := Commands(), home)
    names = ("tools.jsonl", "desktop.jsonl", "desktop.old.jsonl")
    for name in names:
        append_record(home.state / "logs" / name, 1, {"file": name})
    exported = await commands["audit.export"]()
    assert all(name in exported for name in names)
    await commands["audit.erase"]()
    assert not any((home.state / "logs").iterdir())
