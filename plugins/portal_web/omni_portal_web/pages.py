"""The files under static/, served to anyone under a strict content security policy."""

import gzip
import hashlib
from functools import partial
from pathlib import Path

import anyio.to_thread
import attrs
from anyio.abc import TaskGroup
from omni_api_http.server import HttpApi
from quart import Response, request
from werkzeug.exceptions import NotFound

from omni_core.contracts import Component

STATIC = Path(__file__).with_name("static")

POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' blob:",
    "media-src blob:",
    "manifest-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # so no string can become markup, even by mistake
    "trusted-types service-worker",
)
HEADERS = {
    "Content-Security-Policy": "; ".join(POLICY),
    "Cache-Control": "no-cache",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "Vary": "Accept-Encoding",
}
# The platform's own table can be wrong: on Windows, .js may be text/plain.
MIME_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webmanifest": "application/manifest+json",
}


@attrs.frozen
class _File:
    mime_type: str
    plain: bytes
    packed: bytes
    tag: str


class Pages(Component):
    """Inject this to serve a page. The files hold no secret: a page gets its data with a token."""

    def __init__(self, api: HttpApi) -> None:
        self._api = api
        self._folders = {"": STATIC}
        self._files: dict[str, _File] = {}
        self._loaded = anyio.Event()
        api.route("GET", "/static/<path:name>", self._serve, access="public")

    def add(self, path: str, name: str) -> None:
        """Serve /static/`name` at `path` too. Call it from a constructor."""
        self._api.route("GET", path, partial(self._serve, name), access="public")

    def mount(self, name: str, folder: Path) -> None:
        """Serve another plugin's files under /static/`name`/. Call it from a constructor."""
        self._folders[name] = folder

    async def start(self, tasks: TaskGroup) -> None:
        self._files = await anyio.to_thread.run_sync(self._load)
        self._loaded.set()

    def _load(self) -> dict[str, _File]:
        return {
            (name / file.relative_to(folder)).as_posix(): _read(file)
            for name, folder in self._folders.items()
            for file in folder.rglob("*")
            if file.suffix in MIME_TYPES
        }

    async def _serve(self, name: str) -> Response:
        await self._loaded.wait()
        if not (file := self._files.get(name)):
            raise NotFound("The portal has no such file.")
        headers = HEADERS | {"ETag": f'W/"{file.tag}"'}
        if request.if_none_match.contains_weak(file.tag):
            return Response(b"", 304, headers, file.mime_type)
        if request.accept_encodings["gzip"] and len(file.packed) < len(file.plain):
            headers["Content-Encoding"] = "gzip"
            return Response(file.packed, 200, headers, file.mime_type)
        return Response(file.plain, 200, headers, file.mime_type)


def _read(file: Path) -> _File:
    plain = file.read_bytes()
    tag = hashlib.sha256(plain).hexdigest()[:16]
    return _File(MIME_TYPES[file.suffix], plain, gzip.compress(plain), tag)
