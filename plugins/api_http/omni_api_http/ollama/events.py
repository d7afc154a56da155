"""A turn's events as the adapter's stream events."""

import itertools

import anyio

from omni_api_http import wire
from omni_api_http.ollama import portal, replies
from omni_api_http.ollama.job import Job
from omni_api_http.streams import Send
from omni_core.contracts import (
    Confirmation,
    Heard,
    Spoken,
    TextDelta,
    ThinkingDelta,
    ToolFinished,
    ToolStarted,
    TurnEvent,
)
from omni_core.media import to_pcm16

PROGRESS_EVERY_S = 10.0


class AdapterEvents:
    """A stage is announced with its first result, so a refusal can still have its own status."""

    def __init__(self, job: Job, send: Send) -> None:
        self._job = job
        self._send = send
        self._stages: set[str] = set()
        self._sequence = itertools.count()
        self._samples = 0
        self._round = 0  # the profile's tools run one to a round

    async def __call__(self, event: TurnEvent) -> None:
        if self._job.has_media and await self._stage("comprehension"):
            heard = event if isinstance(event, Heard) else Heard("", audible=False)
            seen = {
                "type": "observation",
                "content": heard.text,
                "transcript": heard.text if heard.audible else None,
                "audio_observation": heard.sound or None,
                "visual_observation": heard.sight or None,
            }
            await self._send(wire.present(seen))
        if isinstance(event, TextDelta | ThinkingDelta) and self._job.writes:
            await self._stage("language")
            await self._send({"type": "delta", "message": replies.delta(event)})
        elif isinstance(event, ToolStarted | ToolFinished):
            await self._stage("language")
            await self._tool(event)
        elif isinstance(event, Spoken) and len(event.samples):
            if await self._stage("tts", blocks=1):
                await self._send({"type": "audio_start", "audio": replies.PCM | {"blocks": 1}})
            self._samples += len(event.samples)
            audio = {
                "sequence": next(self._sequence),
                "block": 0,
                "blocks": 1,
                "encoding": "base64",
            }
            data = to_pcm16(event.samples)
            await self._send({"type": "audio_delta", "audio": audio | {"data": data}})

    async def keep_alive(self) -> None:
        """A long prompt or tool call is silent, and proxies hang up on silence."""
        while True:
            await anyio.sleep(PROGRESS_EVERY_S)
            await self._send({"type": "progress", "stage": "language"})

    async def confirmation(self, request: Confirmation) -> None:
        await self._send({"type": "confirmation", "confirmation": request})

    async def finish(self, response: wire.Json) -> None:
        if "language" in response["adapter"]["route"]:
            await self._stage("language")
        if samples := self._samples:
            await self._send(
                {"type": "audio_end", "samples": samples, "decoded_bytes": 2 * samples}
            )
        await self._send({"type": "final", "response": response})

    async def _tool(self, event: ToolStarted | ToolFinished) -> None:
        starts = isinstance(event, ToolStarted)
        self._round += starts
        progress = {"phase": "start" if starts else "complete", "round": self._round}
        await self._send({"type": "tool", **progress, "tools": [portal.receipt(event)]})

    async def _stage(self, stage: str, **more: int) -> bool:
        """Announce it, unless that has been done."""
        if stage in self._stages:
            return False
        self._stages.add(stage)
        await self._send({"type": "stage", "stage": stage, **more})
        return True
