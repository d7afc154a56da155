"""A task from the command line, done by a real model inside a real `omni run`."""

import json

import anyio
from rigs.process import omni, running_omni, wait_until

from omni_core.activity import Activity, LogSettings
from omni_core.control import Outbox

PROFILE = """
extends = "bench"
[plugins.embed_minilm]
[plugins.tools_shell]
[plugins.tasks_background]
first_milestone_s = 600
"""


def test_a_real_model_writes_a_file_and_the_end_is_announced(home):
    task_id = omni(home, "tasks", "add", "Write feed the tortoise to the file chores.txt").stdout
    outbox = Outbox(home, Activity(LogSettings()))
    with running_omni(home, PROFILE):
        (said,) = wait_until(lambda: anyio.run(outbox.pending, "owner"), 180)
    task = json.loads(omni(home, "tasks", "show", task_id.strip(), "--json").stdout)
    assert task["status"] == "completed" and "is done: Write feed the tortoise" in said.text
    assert (home.state / "workspace/chores.txt").read_text() == "feed the tortoise"
