"""How much media omni takes at once."""

from omni_core.errors import TooLarge

MIB = 1 << 20

MIN_RATE, MAX_RATE = 1_000, 384_000
MAX_CHANNELS = 64
MAX_AUDIO_BYTES = 32 * MIB
MAX_AUDIO_S = 20 * 60.0

MAX_IMAGE_BYTES = 20 * MIB
MAX_IMAGE_PIXELS = 64_000_000

MAX_DOCUMENT_BYTES = 64 * MIB

MAX_VIDEO_BYTES = 256 * MIB
MAX_VIDEO_S = MAX_AUDIO_S
MAX_VIDEO_FRAMES = 150_000
MAX_FRAME_PIXELS = 4096 * 4096
MAX_DECODED_PIXELS = 4_000_000_000  # to reach the sampled frames: a minute of 1080p at 30 fps


def check_bytes(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(
            f"The {what} is {size:,} bytes, and the limit is {limit / MIB:g} MiB. "
            "Compress it, or send a smaller one."
        )


def check_document(size: int) -> None:
    check_bytes("file", size, MAX_DOCUMENT_BYTES)


def check_pixels(what: str, width: int, height: int, limit: int) -> None:
    if width * height > limit:
        raise TooLarge(
            f"The {what} is {width:,} by {height:,} pixels, and the limit is "
            f"{limit / 1e6:.3g} megapixels. Scale it down."
        )


def check_seconds(what: str, seconds: float, limit: float) -> None:
    if seconds > limit:
        raise TooLarge(f"The {what} is longer than {limit:g} seconds. Send it in shorter parts.")
