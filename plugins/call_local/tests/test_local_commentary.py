"""What `omni run` says of its microphone."""

from cli.conftest import stage  # noqa: F401
from cli.omni_stage import STAGE
from rigs.process import running_omni

from omni_core.activity import Capturing, Happening
from omni_core.call import StateChanged
from omni_core.cli.commentary import Commentary


def test_with_no_microphone_omni_does_not_claim_to_listen(stage, home, pulse):  # noqa: F811
    with running_omni(home, STAGE + '[plugins.call_local]\nmicrophone = "absent"') as running:
        assert "omni keeps trying" in running.output
        assert "(listening)" not in running.output


def test_it_says_so_each_time_that_the_microphone_opens():
    commentary = Commentary(log_content=False)
    for event, printed in [
        (Capturing(False), None),
        (StateChanged("listening"), None),
        (Capturing(True), "(listening)"),
        (StateChanged("listening"), None),
        (StateChanged("muted"), "(muted)"),
        (Capturing(False), None),
        (StateChanged("listening"), None),
        (Capturing(True), "(listening)"),
    ]:
        assert commentary.describe(Happening("microphone", event)) == printed
