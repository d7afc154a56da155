"""Decoding, encoding and resampling. Whatever takes a whole file blocks, so call it in a thread."""

from omni_core.media.audio import AudioFile, decode_audio
from omni_core.media.encoding import AUDIO_FORMATS, AudioEncoder, encode_audio
from omni_core.media.image import decode_image, encode_jpeg
from omni_core.media.kinds import decode
from omni_core.media.limits import (
    MAX_AUDIO_BYTES,
    MAX_AUDIO_S,
    MAX_IMAGE_BYTES,
    MAX_VIDEO_BYTES,
)
from omni_core.media.pcm import from_alaw, from_pcm16, from_ulaw, to_alaw, to_pcm16, to_ulaw
from omni_core.media.resampling import Resampler, resample
from omni_core.media.video import decode_video

__all__ = [
    "AUDIO_FORMATS",
    "MAX_AUDIO_BYTES",
    "MAX_AUDIO_S",
    "MAX_IMAGE_BYTES",
    "MAX_VIDEO_BYTES",
    "AudioEncoder",
    "AudioFile",
    "Resampler",
    "decode",
    "decode_audio",
    "decode_image",
    "decode_video",
    "encode_audio",
    "encode_jpeg",
    "from_alaw",
    "from_pcm16",
    "from_ulaw",
    "resample",
    "to_alaw",
    "to_pcm16",
    "to_ulaw",
]
