"""What a page asks, and the turn that comes of it."""

from typing import Annotated

import attrs
from msgspec import Meta
from omni_api_http.attachments import Attachments, voice_reference
from omni_api_http.conversations import Context
from omni_api_http.engines import Engines
from omni_api_http.wire import Count, Name, Shape

from omni_core.contracts import (
    Confirmer,
    Media,
    Message,
    Principal,
    Prompt,
    ToolAccess,
    Turn,
    Voice,
)
from omni_core.errors import InvalidInput


class File(Shape):
    name: Name
    data: str  # base64


Files = Annotated[tuple[File, ...], Meta(max_length=32)]


class About(Shape):
    """An earlier message's files, sent again because omni keeps none."""

    turns_ago: Count
    attachments: Files


class Speaker(Shape):
    name: Name | None = None
    clip: str | None = None  # base64, of a voice to clone


class Question(Shape):
    text: str = ""
    attachments: Files = ()
    about: About | None = None
    context: Context = Context()
    voice: Speaker | None = None  # None is a silent reply
    think: bool = False
    tools: bool = False

    async def turn(
        self, engines: Engines, principal: Principal, conversation: str, confirmer: Confirmer
    ) -> Turn:
        voice = None
        if self.voice:
            clip = await voice_reference(self.voice.clip) if self.voice.clip else None
            voice = Voice(engines.voice_name(self.voice.name), reference=clip)
        return Turn(
            Prompt(await self._history(), think=self.think, conversation=conversation),
            principal,
            voice,
            tools=ToolAccess(confirmer=confirmer) if self.tools else None,
            earlier=tuple(said.message for said in self.context.earlier),
        )

    async def _history(self) -> tuple[Message, ...]:
        messages = [said.message for said in self.context.recent]
        questions = [at for at, message in enumerate(messages) if message.role == "user"]
        if self.about and questions:
            at = questions[-self.about.turns_ago :][0]  # the oldest, if their own was trimmed
            files = await decoded(self.about.attachments)
            messages[at] = attrs.evolve(messages[at], media=files, untrusted=True)
        return tuple(messages)


async def decoded(files: Files) -> tuple[Media, ...]:
    attachments, found = Attachments(), []
    for file in files:
        try:
            found.append(await attachments.file(file.data, file.name))
        except InvalidInput as error:
            raise type(error)(f"{file.name}: {error}") from None
    return tuple(found)
