"""Keeping a model from saying that something was done, and saying what really happened."""

import re

from omni_core.contracts import Receipt

CANNOT = "I can't do that."

_DONE = (
    r"set|started|stopped|cancell?ed|turned|switched|opened|closed|locked|unlocked|sent|added|"
    r"removed|deleted|cleared|saved|created|scheduled|booked|ordered|called|dimmed|adjusted|"
    r"updated|moved|paused|placed|posted|printed|reserved|raised|lowered|activated|noted|paid"
)
_DO = (
    r"set|start|stop|cancel|turn|switch|open|close|lock|unlock|send|add|remove|delete|clear|save|"
    r"create|schedule|book|order|call|dim|adjust|play|pause|remind|print|post|text|email|get that"
)
_DOING = (
    r"setting|starting|stopping|cancell?ing|turning|switching|opening|closing|locking|unlocking|"
    r"sending|adding|removing|deleting|saving|booking|ordering|calling|dimming|playing|printing"
)
_OPENING = r"^\W*(?:(?:ok|okay|sure|alright|all right|certainly|of course|yes)\W+)*"
_OWN_DEED = (
    rf"\bI(?:'ve| have)? (?:just |now |already |successfully |gone ahead and )?(?:{_DONE})\b|"
    rf"\b(?:I'll|I will|let me|I'm going to) (?:now |go ahead and )?(?:{_DO})\b|"
    rf"\bI(?:'m| am) (?:now )?(?:{_DOING})\b|{_OPENING}(?:all |consider it )?(?:done|set)\b\W*$"
)
_ANY_DEED = (
    rf"{_OWN_DEED}|{_OPENING}(?:now )?(?:{_DOING}) (?:the|your|on|off|up|down|it|some)\b|"
    rf"\b(?:has|have) (?:now )?been (?:successfully )?(?:{_DONE})\b|"
    rf"\b(?:is|are) now\b|\b(?:is|are) (?:open|on|off|done|{_DONE})\W*$|^\W*\w+ (?:{_DONE})\W*$"
)
_REFUSAL = (
    r"\bI(?: can't| cannot|(?:'m| am) (?:unable|not able|not capable)| do(?:n't| not) have "
    r"(?:the (?:ability|capability)|access|control|a physical))"
)
_SENTENCE = re.compile(r".*?(?:[.!?](?=\s)|\n)", re.DOTALL)
_LONGEST_SENTENCE = 400


class ClaimGuard:
    """Lets a reply through a sentence at a time, up to the first that claims a deed.

    A reply that reports what a tool found may well say that a shop "is closed", so there only the
    first person counts. The answer to a `command` is stopped too if it opens with a refusal, so
    that there is one plain way of saying no.
    """

    def __init__(self, *, reporting: bool, command: bool = False) -> None:
        self.claimed = False
        self.held = ""
        self._later = _OWN_DEED if reporting else _ANY_DEED
        self._claim = f"{self._later}|{_REFUSAL}" if command else self._later

    def feed(self, text: str, *, last: bool = False) -> str:
        """What may be said now."""
        self.held, cleared = self.held + text, ""
        while self.held and not self.claimed:
            whole = _SENTENCE.match(self.held)
            if not (whole or last or len(self.held) > _LONGEST_SENTENCE):
                break
            sentence = whole[0] if whole else self.held
            self.claimed = bool(re.search(self._claim, sentence.replace("’", "'"), re.IGNORECASE))
            self._claim = self._later
            if not self.claimed:
                cleared, self.held = cleared + sentence, self.held[len(sentence) :]
        return cleared


def report(receipt: Receipt) -> str | None:
    """What to tell the user, word for word; None leaves a result for the model to put in words."""
    result = receipt.result
    if receipt.ok:
        if isinstance(said := result.get("say"), str) and not receipt.untrusted:
            return said
        if result.get("accepted") is True:
            return "I've started on that in the background, and will tell you how it goes."
        return None
    if result.get("uncertain"):
        return "That was cut short, so I can't tell whether it took effect."
    if str(result.get("error")).startswith("confirmation_"):
        return "That wasn't approved, so I haven't done it."
    return f"I couldn't do that. {str(result.get('message', ''))[:300]}".strip()
