"""Telling a question from a command. Beyond English, only the question mark is understood."""

import re

_LEAD_IN = re.compile(
    r"^(?:(?:hey|hi|so|and|but|well|oh|ok|okay|um|uh|now|then|also|wait|sorry|just|omni)\b\W*)+"
)
_WHETHER = re.compile(
    r"\b(?:tell me|check|see|know|confirm|wonder(?:ing)?|remind me|find out) "
    r"(?:if|whether|what|which|why|who|how)\b(?! you (?:can|could|would)\b)"
)
_REQUEST = re.compile(
    r"please\b|(?:can|could|would|will) you\b|(?:can|could|may) (?:i|we) (?:have|get)\b|"
    r"(?:do you )?mind \w+ing\b|do me\b|why don't you\b|any chance\b|how about (?:an?|you)\b|"
    r"(?:would|is) it (?:be )?possible (?:for you )?to\b|do you think you (?:can|could)\b|"
    r"(?:set|add|put|make|start|stop|cancel|delete|remove|clear|remind|create|write|save|run)\b"
)
_ASKS = re.compile(
    r"(?:who|whose|what|when|where|why|which|how|whether|any|am|is|are|was|were|does|did|has|had|"
    r"should|shall|will|would|can|could)(?:n't)?\b|"
    r"(?:do|have)(?:n't)? (?:i|you|we|they|any)\b|have (?:the|my) .*\bbeen\b"
)
_REMARK = re.compile(
    r"(?:i|we|my|our|it|that|this|you|he|she|they|the)\b(?!.*\b(?:need|want|like|please)\b)"
    r"[^,;:.]*\W*$"
)
_WORDS = re.compile(
    r"(?:please |(?:can|could|would|will) you )*"
    r"(?:(?:tell|teach|give) me|explain|describe|define|translate|summari[sz]e|convert|draft)\b"
)
_TAG = re.compile(r"\b(?:is|did|has|was|are|have|do|does)n't (?:it|you|there|they|i|we)\W*$")
_SENTENCE = re.compile(r"(?<=[.!?])\s+")
_DENIES = re.compile(
    r"(?:no\W+)?(?:please )?(?:(?:don't|do not|never) (?!forget|let|mind)|there's no need|no need|"
    r"(?:i|we)(?:'ve| have)? already\b|(?:i|we) (?:don't|do not) (?:want|need) (?:you|to|an?)\b)"
)


def is_denial(text: str) -> bool:
    """Whether all of it only says what not to do, or what has been done."""
    parts = re.split(r"(?<=[.!?])\s+|,? (?:but|just|so) ", text.lower().replace("’", "'").strip())
    return all(_DENIES.match(_LEAD_IN.sub("", part)) for part in parts)


def is_remark(text: str) -> bool:
    """Whether it is one clause that only tells of something."""
    return bool(_REMARK.match(_LEAD_IN.sub("", text.lower().strip())))


def wants_words(text: str) -> bool:
    """Whether it is an order that a reply alone may carry out."""
    return bool(_WORDS.match(_LEAD_IN.sub("", text.lower().strip())))


def is_question(text: str) -> bool:
    """Whether it asks something, and asks for nothing to be done. "Can you...?" is a command."""
    asks = False
    for sentence in _SENTENCE.split(text.lower().replace("’", "'").strip()):
        words = _LEAD_IN.sub("", sentence)
        request, whether = _REQUEST.match(words), _WHETHER.search(words)
        if whether and len(words[: whether.start()].split()) <= 3:
            asks = True
        elif request:
            return False
        else:
            marked = words.endswith(("?", "？", "؟"))
            asks = asks or marked or bool(_ASKS.match(words) or _TAG.search(words))
    return asks
