"""Decoding, encoding and resampling. Whatever takes a whole file blocks, so call it in a thread."""

from omni_core.media.audio import AudioFile, decode_audio
from omni_core.media.encoding import AUDIO_FORMATS, AudioEncoder, encode_audio
from omni_core.media.image import decode_image, encode_jpeg
from omni_core.media.kinds import (
    DOCUMENT_SUFFIXES,
    OLE,
    PDF,
    ZIP,
    decode,
    decode_attachment,
    document,
    is_packed,
    is_picture,
)
from omni_core.media.limits import (
    MAX_AUDIO_BYTES,
    MAX_AUDIO_S,
    MAX_DOCUMENT_BYTES,
    MAX_IMAGE_BYTES,
    MAX_VIDEO_BYTES,
    check_document,
)
from omni_core.media.pcm import from_alaw, from_pcm16, from_ulaw, to_alaw, to_pcm16, to_ulaw
from omni_core.media.resampling import Resampler, resample
from omni_core.media.tables import Table, read_table
from omni_core.media.text import decode_text, json_values, tidy
from omni_core.media.video import decode_video

__all__ = [
    "AUDIO_FORMATS",
    "DOCUMENT_SUFFIXES",
    "MAX_AUDIO_BYTES",
    "MAX_AUDIO_S",
    "MAX_DOCUMENT_BYTES",
    "MAX_IMAGE_BYTES",
    "MAX_VIDEO_BYTES",
    "OLE",
    "PDF",
    "ZIP",
    "AudioEncoder",
    "AudioFile",
    "Resampler",
    "Table",
    "check_document",
    "decode",
    "decode_attachment",
    "decode_audio",
    "decode_image",
    "decode_text",
    "decode_video",
    "document",
    "encode_audio",
    "encode_jpeg",
    "from_alaw",
    "from_pcm16",
    "from_ulaw",
    "is_packed",
    "is_picture",
    "json_values",
    "read_table",
    "resample",
    "tidy",
    "to_alaw",
    "to_pcm16",
    "to_ulaw",
]
