"""The [plugins.tools_camera] table."""

import attrs
from attrs.validators import ge, gt, le


@attrs.frozen
class Settings:
    allowed: bool = False
    devices: tuple[str, ...] = ("/dev/video*",)  # paths or patterns, from left to right
    options: dict[str, str] = attrs.Factory(dict)  # for FFmpeg's V4L2 input, such as video_size
    warm_up_s: float = attrs.field(default=0.6, validator=[ge(0), le(5)])  # for exposure to settle
    clip_s: float = attrs.field(default=3.0, validator=[gt(0), le(10)])
    clip_frames: int = attrs.field(default=6, validator=[ge(2), le(16)])
    max_width: int = attrs.field(default=1280, validator=[ge(160), le(3840)])  # of the whole row
