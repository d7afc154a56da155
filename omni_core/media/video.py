"""A video as a few frames and its sound.

One pass over the packets finds every frame's time without decoding any, so the limits are
checked first, and a second pass decodes only what the sampled frames depend on.
"""

import bisect
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import attrs

from omni_core.contracts.media import Image, Video
from omni_core.errors import InvalidInput, TooLarge, UnreadableMedia
from omni_core.media import containers, limits
from omni_core.media.audio import NoSound, decode_audio
from omni_core.media.image import encode_jpeg
from omni_core.media.source import Source, opened

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.stream import Stream

MAX_SAMPLED = 1024
LONGEST_SIDE = 1280  # of a sampled frame, in pixels
JPEG_QUALITY = 90
_TOO_COSTLY = "The video has too many large frames between key frames. Shorten it or scale it down."


@attrs.frozen(order=True)
class _Frame:
    time: float
    packet: int  # its place in the file, which need not be its place in time


@attrs.frozen
class _Timeline:
    frames: Sequence[_Frame]  # by time
    keys: Sequence[_Frame]  # those that decoding can start from
    seconds: float
    pixels: int

    def sample(self, fps: float, max_frames: int) -> set[_Frame]:
        """What is showing every 1/fps seconds, or evenly throughout if that makes too many."""
        step = max(1 / fps, self.seconds / max_frames)
        count = max(1, math.ceil(self.seconds / step - 1e-6))
        start = self.frames[0].time + 1e-6
        return {_latest(self.frames, start + n * step) for n in range(count)}

    def packets_for(self, wanted: set[_Frame]) -> set[int]:
        runs: dict[int, int] = {}
        for frame in wanted:
            first = min(_latest(self.keys, frame.time).packet, frame.packet)
            runs[first] = max(runs.get(first, 0), frame.packet)
        return {packet for first, last in runs.items() for packet in range(first, last + 1)}

    def affordable(self, wanted: set[_Frame]) -> set[_Frame]:
        """`wanted`, or else the key frame before each, provided that those still cover it."""
        for choice in (wanted, {_latest(self.keys, frame.time) for frame in wanted}):
            cost = len(self.packets_for(choice)) * self.pixels
            if cost <= limits.MAX_DECODED_PIXELS and 4 * len(choice) >= len(wanted):
                return choice
        raise TooLarge(_TOO_COSTLY)


def decode_video(
    data: bytes, fps: float = 1.0, max_frames: int = 32, soundtrack: bool = True
) -> Video:
    """JPEG frames at `fps`, or `max_frames` of them spread over the whole of a longer video."""
    if not (0.001 <= fps < math.inf and 1 <= max_frames <= MAX_SAMPLED):
        raise InvalidInput(f"fps must be at least 0.001, and max_frames from 1 to {MAX_SAMPLED}.")
    limits.check_bytes("video", len(data), limits.MAX_VIDEO_BYTES)
    with opened(data) as source:
        timeline = _survey(source)
        wanted = timeline.affordable(timeline.sample(fps, max_frames))
        sound = None
        if soundtrack:
            with suppress(NoSound):
                sound = decode_audio(data, max_bytes=limits.MAX_VIDEO_BYTES)
        places = {frame.packet for frame in wanted}
        decoded = _decode(source, timeline.packets_for(wanted))
        images = {frame.pts: _jpeg(frame) for frame in decoded if frame.pts in places}
    if 2 * len(images) < len(wanted):
        raise UnreadableMedia("The video is damaged: most of its frames cannot be decoded.")
    return Video(tuple(images[f.packet] for f in sorted(wanted) if f.packet in images), sound)


@contextmanager
def _track(source: Source) -> "Iterator[tuple[VideoStream, Iterator[Packet[Stream]]]]":
    with containers.demuxing(source) as container:
        if not (stream := containers.moving_picture(container)):
            raise UnreadableMedia("The file has no video track.")
        if not stream.codec_context:
            raise UnreadableMedia("The video's codec is not one that omni can decode.")
        limits.check_pixels("video", stream.width, stream.height, limits.MAX_FRAME_PIXELS)
        yield stream, containers.packets(container, stream)


def _survey(source: Source) -> _Timeline:
    frames: list[_Frame] = []
    keys: list[_Frame] = []
    start, end = math.inf, -math.inf
    with _track(source) as (stream, packets):
        tick = float(stream.time_base or 0)
        for place, packet in enumerate(packets):
            if place == limits.MAX_VIDEO_FRAMES:
                raise TooLarge(f"The video has over {place:,} frames. Send it in shorter parts.")
            stamp = packet.dts if packet.pts is None else packet.pts
            frame = _Frame((stamp or 0) * tick, place)
            # Each picture of a GIF is painted over the one before.
            if not place or (packet.is_keyframe and source.signature != "GIF"):
                keys.append(frame)
            if not packet.is_discard:  # trimmed away, and kept only for later frames to refer to
                frames.append(frame)
                start = min(start, frame.time)
                end = max(end, frame.time + (packet.duration or 0) * tick)
                limits.check_seconds("video", end - start, limits.MAX_VIDEO_S)
        if not frames:
            raise UnreadableMedia("The video is empty or cut short: it has no frames.")
        return _Timeline(sorted(frames), sorted(keys), end - start, stream.width * stream.height)


def _decode(source: Source, needed: set[int]) -> Iterator["VideoFrame"]:
    """Frames whose `pts` is the place of their packet."""
    import av

    budget = limits.MAX_DECODED_PIXELS  # counted again, since a header may understate the size
    with _track(source) as (stream, packets):
        decoder = stream.codec_context
        decoder.options = {"max_pixels": str(limits.MAX_FRAME_PIXELS)}
        for place, packet in zip(range(max(needed) + 1), packets, strict=False):
            if place not in needed:
                continue
            packet.pts = place
            frames = []
            with suppress(av.FFmpegError):
                frames += decoder.decode(packet)
            if place + 1 not in needed:
                with suppress(av.FFmpegError):
                    frames += decoder.decode(None)
                decoder.flush_buffers()
            limits.check_pixels("video", decoder.width, decoder.height, limits.MAX_FRAME_PIXELS)
            if (budget := budget - decoder.width * decoder.height) < 0:
                raise TooLarge(_TOO_COSTLY)
            yield from frames


def _latest(frames: Sequence[_Frame], time: float) -> _Frame:
    return frames[max(0, bisect.bisect_right(frames, time, key=lambda frame: frame.time) - 1)]


def _jpeg(frame: "VideoFrame") -> Image:
    import av
    import PIL.Image

    scale = min(1, LONGEST_SIDE / max(frame.width, frame.height))
    width, height = (max(1, round(side * scale)) for side in (frame.width, frame.height))
    try:
        pixels = frame.to_ndarray(width=width, height=height, format="rgba", interpolation="AREA")
    except av.FFmpegError:
        raise UnreadableMedia("The video's colour format cannot be converted.") from None
    drawn = PIL.Image.fromarray(pixels)
    picture = PIL.Image.new("RGB", drawn.size, "white")  # shows through a transparent GIF
    picture.paste(drawn, mask=drawn)
    upright = picture.rotate(frame.rotation, expand=True)  # phones record on their side
    return encode_jpeg(upright, JPEG_QUALITY)
