import pytest

from omni_core.turn.tools.classifier import Scores
from omni_core.turn.tools.route import choose


@pytest.mark.parametrize(
    ("request_", "chat", "unsupported", "kind"),
    [
        ("Open the shutters.", 0.1, 0.8, "unsupported"),
        ("Write an email to my boss.", 0.37, 0.28, "doubtful"),
        ("Give me the boiling point of water.", 0.3, 0.6, "doubtful"),
    ],
)
def test_only_what_words_cannot_do_is_refused_unheard(request_, chat, unsupported, kind):
    assert choose(Scores({}, chat, unsupported, (), {}, {}), {}, request_).kind == kind
