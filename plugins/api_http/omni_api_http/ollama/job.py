"""An Ollama or adapter request as one of the four tasks, ready to run."""

from typing import Self, cast

import attrs

from omni_api_http import prompts, tools, wire
from omni_api_http.answers import MAX_SPOKEN_LETTERS, Answer
from omni_api_http.attachments import Attachments, sound_of, voice_reference
from omni_api_http.connections import exchange
from omni_api_http.engines import Engines
from omni_api_http.ollama import portal, shapes
from omni_api_http.ollama.shapes import Envelope, Item, OllamaChat
from omni_core.contracts import (
    Audio,
    Confirmer,
    Heard,
    Hints,
    Media,
    Message,
    Prompt,
    Role,
    TextDelta,
    ToolCall,
    Turn,
    Voice,
)
from omni_core.errors import InvalidInput, TooLarge

_DESCRIBE = "Describe what is attached."
_VOICE_OPTIONS = ("temperature", "top_k", "top_p", "seed", "max_frames")


@attrs.frozen
class Job:
    task: str
    turn: Turn
    newest: Message  # the user's, as it was sent

    @classmethod
    async def read(cls, engines: Engines, body: OllamaChat, *, streamed: bool) -> Self:
        prompts.refuse(logprobs=body.logprobs)
        if body.portal_native_task_scope is not None:
            raise InvalidInput("portal_native_task_scope is not for clients. Leave it out.")
        omni = body.omni or shapes.Omni()
        task = omni.task.lower().strip()
        voice = await _voice(engines, body, task)
        messages = await _messages(body.messages or [], omni.include_audio_from_video)
        last = max((i for i, m in enumerate(messages) if m.role == "user"), default=None)
        if last is None:
            raise InvalidInput("messages must include one from the user.")
        newest = messages[last]
        _check_task(task, newest)
        if task == "describe":
            messages = [attrs.evolve(newest, content=newest.content.strip() or _DESCRIBE)]
        elif omni.require_speech and any(isinstance(each, Audio) for each in newest.media):
            messages[last] = attrs.evolve(newest, content="")  # the words spoken replace it
        options = body.options or shapes.Options()
        limit = options.num_predict if (options.num_predict or 0) > 0 else None
        schema = prompts.ANY_OBJECT if body.format == "json" else body.format or None
        prompt = Prompt(
            tuple(map(engines.taint.mark, messages)),
            options.sampling(limit),
            think=bool(body.think),
            json_schema=body.response_format.schema if body.response_format else schema,
        )
        prompt = tools.offer(prompt, body.tools, body.tool_choice)
        live = streamed and omni.require_speech
        access = await portal.access(engines, body) if task == "chat" else None
        turn = Turn(prompt, exchange().caller, voice, live, omni.require_speech, access)
        addressee = engines.maybe_calls and engines.maybe_calls.addressee
        if addressee and omni.require_speech and not omni.live_engaged:
            turn = attrs.evolve(turn, overheard=addressee.is_someone_else)
        return cls(task, turn, newest)

    @property
    def writes(self) -> bool:
        return self.task in ("chat", "describe")

    @property
    def has_media(self) -> bool:
        return any(message.media for message in self.turn.prompt.messages)

    async def run(
        self, engines: Engines, answer: Answer, confirmer: Confirmer | None = None
    ) -> None:
        if self.writes:
            access = self.turn.tools and attrs.evolve(self.turn.tools, confirmer=confirmer)
            await answer.take(engines, attrs.evolve(self.turn, tools=access))
            return
        text = self.newest.content.strip()
        if self.task == "transcribe":
            sounds = filter(None, map(sound_of, self.newest.media))
            said = [(await engines.recordings.transcript(each, Hints())).text for each in sounds]
            await answer.add(Heard(text := " ".join(filter(None, said))))
        await answer.add(TextDelta(text))
        if self.turn.voice:
            await answer.say(engines, text, self.turn.voice)


def _check_task(task: str, newest: Message) -> None:
    if task == "transcribe" and not any(map(sound_of, newest.media)):
        raise InvalidInput("transcribe needs audio in the last user message.")
    if task == "describe" and not newest.media:
        raise InvalidInput("describe needs media in the last user message.")
    if task == "synthesize" and (newest.media or not newest.content.strip()):
        raise InvalidInput("synthesize needs text, and no media, in the last user message.")
    if task == "synthesize" and len(newest.content) > MAX_SPOKEN_LETTERS:
        raise TooLarge(f"synthesize takes {MAX_SPOKEN_LETTERS} characters. Send the text in parts.")


async def _messages(given: list[shapes.ChatMessage], soundtracks: bool) -> list[Message]:
    attachments, messages = Attachments(), []
    unanswered: list[ToolCall] = []
    for number, each in enumerate(given):
        found: list[Media] = [await attachments.audio(_data(item)) for item in each.audios or ()]
        found += [await attachments.any(_data(item)) for item in each.images or ()]
        for item in each.videos or ():
            how = (isinstance(item, Envelope) and item.sampling) or shapes.VideoSampling()
            sound = soundtracks and how.include_audio
            found.append(await attachments.video(_data(item), how.fps, how.max_frames, sound))
        for given_file in each.documents or ():
            file = shapes.NamedFile(given_file) if isinstance(given_file, str) else given_file
            name = file.name or file.filename
            found.append(await attachments.file(file.data, name, file.mime_type))
        calls = [c.call(f"call_{number}_{n}") for n, c in enumerate(each.tool_calls or ())]
        role, answers = cast(Role, each.role.lower().strip()), each.tool_call_id
        if role == "tool" and not answers and unanswered:  # Ollama pairs them by name or by order
            call = next((c for c in unanswered[:64] if c.name == each.tool_name), unanswered[0])
            unanswered.remove(call)
            answers = call.id
        text = each.content or ""
        messages.append(Message(role, text, tuple(found), tuple(calls), answers, each.untrusted))
        unanswered = calls or unanswered
    return messages


async def _voice(engines: Engines, body: OllamaChat, task: str) -> Voice | None:
    wanted = [each.lower() for each in body.response_modalities or ()]
    if len(set(wanted)) < len(wanted):
        raise InvalidInput("response_modalities names one twice.")
    speech = body.portal_voice or body.speech or shapes.Speech()
    if speech.speaker_file:
        raise InvalidInput("omni opens no path for a request. Send the clip as speaker_audio.")
    language, locale = wire.language(speech.language), wire.language(speech.locale)
    if language and locale and language != locale:
        raise InvalidInput("speech.locale must agree with speech.language.")
    if speech.reference_text and not speech.speaker_audio:
        raise InvalidInput("speech.reference_text needs the speaker_audio that it is the words of.")
    mode = body.speech_mode.lower()
    if not (task == "synthesize" or mode == "always" or (mode == "auto" and "audio" in wanted)):
        return None
    voices = engines.narrator.speech.voices()
    clip = speech.speaker_audio
    return Voice(
        speech.voice if speech.voice in voices else None,  # the protocol allows any name
        speech.speed,
        language or locale,
        await voice_reference(_data(clip)) if clip else None,
        speech.reference_text or "",
        wire.present({name: getattr(speech, name) for name in _VOICE_OPTIONS}),
    )


def _data(item: Item) -> str:
    return item.data if isinstance(item, Envelope) else item
