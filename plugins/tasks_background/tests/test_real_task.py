"""A task from the command line, done by a real model inside a real `omni run`."""

import json

from rigs.process import omni, running_omni

PROFILE = """
extends = "bench"
[plugins.embed_minilm]
[plugins.tools_shell]
[plugins.tasks_background]
"""


def test_a_real_model_writes_a_file_and_the_end_is_announced(home):
    task_id = omni(home, "tasks", "add", "Write feed the tortoise to the file chores.txt").stdout
    with running_omni(home, PROFILE) as running:
        running.wait_for("A background task", 180)
    task = json.loads(omni(home, "tasks", "show", task_id.strip(), "--json").stdout)
    assert task["status"] == "completed" and "is done: Write feed the tortoise" in running.output
    assert (home.state / "workspace/chores.txt").read_text() == "feed the tortoise"
