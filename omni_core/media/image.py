"""Checking a picture before any engine sees it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from omni_core.contracts.media import Image
from omni_core.errors import OmniError, TooLarge, UnreadableMedia
from omni_core.media import limits
from omni_core.media.source import opened

if TYPE_CHECKING:
    from PIL.Image import Image as Pixels
    from PIL.ImageFile import ImageFile

_PASSED_ON = ("JPEG", "PNG", "WebP")
_MADE_PNG = ("GIF", "BMP")
_MAX_JPEG_SCANS = 500  # each is a pass over every pixel, and can take ten bytes to ask for


def decode_image(data: bytes) -> Image:
    """JPEG, PNG and WebP come back byte for byte; BMP, and a GIF's first frame, as PNG."""
    limits.check_bytes("image", len(data), limits.MAX_IMAGE_BYTES)
    with _reading(data) as (format, picture):
        if format in _MADE_PNG:
            picture.save(png := io.BytesIO(), "PNG", compress_level=1)
            return Image(png.getvalue(), "image/png")
        if format == "JPEG" and data.count(b"\xff\xda") > _MAX_JPEG_SCANS:
            raise TooLarge(f"The JPEG has over {_MAX_JPEG_SCANS} scans. Save it again.")
        # The pixels are not kept, so each gets its cheapest check. Opening a WebP was one.
        if format == "PNG":
            picture.verify()
        elif format == "JPEG":
            picture.draft(None, (1, 1))
            picture.load()
    return Image(data, f"image/{format.lower()}")


def encode_jpeg(pixels: "Pixels", quality: int = 85) -> Image:
    pixels.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image(file.getvalue(), "image/jpeg")


def is_animated(gif: bytes) -> bool:
    with _reading(gif) as (_, picture):
        return bool(getattr(picture, "is_animated", False))


@contextmanager
def _reading(data: bytes) -> Iterator[tuple[str, "ImageFile"]]:
    import PIL.Image

    with opened(data) as source:
        format = source.signature
        if format is None or format not in (*_PASSED_ON, *_MADE_PNG):
            raise UnreadableMedia(
                f"The file is {f'of type {format}' if format else 'in no known image format'}. "
                "Send an image as JPEG, PNG, WebP, GIF or BMP."
            )
        try:
            with PIL.Image.open(source.stream, formats=[format.upper()]) as picture:
                limits.check_pixels("image", *picture.size, limits.MAX_IMAGE_PIXELS)
                yield format, picture
        except OmniError:
            raise
        except (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning):
            limit = limits.MAX_IMAGE_PIXELS / 1e6
            raise TooLarge(f"The image is far over {limit:g} megapixels. Scale it down.") from None
        except Exception as error:  # Pillow's readers raise many kinds for a bad file
            raise UnreadableMedia(f"The {format} image is damaged or cut short.") from error
