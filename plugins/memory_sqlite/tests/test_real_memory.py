"""The real `omni` command, on the real model and embedder."""

import json

from rigs.process import omni, write_profile

PROFILE = """
extends = "bench"
[plugins.embed_minilm]
[plugins.memory_sqlite]
[plugins.tools_basic]
"""


def test_a_fact_is_answered_from_after_a_restart_until_it_is_forgotten(home):
    write_profile(home, PROFILE, "default")

    def ask(text):
        return json.loads(omni(home, "ask", "--json", text).stdout)

    assert ask("Remember that our tortoise is called Wellington.")["tools"][0]["ok"]
    answer = ask("What's the name of my pet?")
    assert "Wellington" in answer["text"]
    assert not answer["tools"]

    assert omni(home, "memory", "forget", "--containing", "tortoise").stdout == "Forgot 1.\n"
    assert all(b"ellington" not in f.read_bytes() for f in home.state.rglob("*") if f.is_file())
