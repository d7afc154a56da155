"""A turn's documents. A plugin reads them; this is how the rest of the turn makes way for that."""

from collections.abc import Sequence

import attrs

from omni_core.contracts import Document, Excerpt, Image, Message, Prompt, Turn
from omni_core.errors import Unsupported
from omni_core.turn import citations
from omni_core.turn.evidence import own_words
from omni_core.turn.tools.mood import is_question

SUMMARISE = "Summarise this document."
_PARTIAL = Excerpt("Only the parts that match the request were read.", notice=True)


def with_documents(turn: Turn, *, readable: bool, sighted: bool) -> Turn:
    """Where nothing can see, a picture is a document too, whose text OCR may read."""
    if not any(message.media for message in turn.prompt.messages):
        return turn
    messages, pictures = [], 0
    for message in turn.prompt.messages:
        media = list(message.media)
        for index, each in enumerate(media):
            if isinstance(each, Image) and readable and not sighted:
                media[index] = Document(f"picture {(pictures := pictures + 1)}", each.data)
        messages.append(attrs.evolve(message, media=tuple(media)))
    documents = tuple(dict.fromkeys(each for message in messages for each in _of(message)))
    if documents and not readable:
        raise Unsupported("This profile cannot read documents. Add [plugins.documents] to it.")
    tools = turn.tools and attrs.evolve(turn.tools, documents=documents)
    return attrs.evolve(turn, prompt=attrs.evolve(turn.prompt, messages=(*messages,)), tools=tools)


def without_documents(prompt: Prompt) -> Prompt:
    """For the model, which is shown excerpts in their place."""
    if not any(map(_of, prompt.messages)):
        return prompt
    return attrs.evolve(prompt, messages=tuple(map(_bare, prompt.messages)))


def for_tools(turn: Turn, prompt: Prompt) -> Turn:
    """A question that comes with a document is about it, even one that sounds like a tool's."""
    about_it = _just_attached(turn) and is_question(own_words(prompt.messages[-1]))
    return attrs.evolve(turn, tools=None) if about_it else turn


def closing_note(turn: Turn, prompt: Prompt, reply: str, shown: Sequence[Excerpt]) -> str:
    if not (shown and reply.strip()) or prompt.json_schema:
        return ""
    request = next(own_words(m) for m in reversed(prompt.messages) if m.role == "user")
    attached = _just_attached(turn)
    if attached and any(each.partial for each in shown) and not is_question(request):
        shown = [*shown, _PARTIAL]
    return citations.note(reply, request, shown, just_attached=attached)


def _of(message: Message) -> list[Document]:
    return [each for each in message.media if isinstance(each, Document)]


def _just_attached(turn: Turn) -> bool:
    return any(map(_of, turn.prompt.messages[-1:]))


def _bare(message: Message) -> Message:
    if message.role == "assistant":
        message = attrs.evolve(message, content=citations.without_note(message.content))
    if not _of(message):
        return message
    media = tuple(each for each in message.media if not isinstance(each, Document))
    content = message.content if message.content.strip() or media else SUMMARISE
    return attrs.evolve(message, content=content, media=media, untrusted=True)
