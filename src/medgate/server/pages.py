"""Serves the web app: one page, and files whose names change whenever their content does."""

import gzip
from functools import cache
from pathlib import Path

from fastapi import APIRouter, Request, Response

from medgate.errors import MedGateError, NotFoundError

BUNDLE = Path(__file__).with_name("bundle")

_POLICY = "; ".join(
    (
        "default-src 'none'",
        # The PDF viewer decodes scanned pages in WebAssembly.
        "script-src 'self' 'wasm-unsafe-eval'",
        "style-src 'self'",
        "img-src 'self'",
        "font-src 'self'",
        "connect-src 'self'",
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
    )
)
# The standard library takes these from the machine, and Windows can call a script plain text.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".css": "text/css",
    ".md": "text/plain",
    ".svg": "image/svg+xml",
    ".wasm": "application/wasm",
    ".woff2": "font/woff2",
}

router = APIRouter(include_in_schema=False)


@router.get("/")
def page(request: Request) -> Response:
    index = BUNDLE / "index.html"
    if not index.exists():
        raise MedGateError("This installation has no web app. Install MedGate again to build it.")
    return _file(request, index, "no-store")


@router.get("/assets/{name:path}")
def asset(name: str, request: Request) -> Response:
    if (path := _assets(BUNDLE, BUNDLE.exists() and BUNDLE.stat().st_mtime_ns).get(name)) is None:
        raise NotFoundError("There is no such file.")
    return _file(request, path, "public, max-age=31536000, immutable")


@cache
def _assets(bundle: Path, _built_at: int) -> dict[str, Path]:
    """A request picks among these files, and never makes a path."""
    folder = bundle / "assets"
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path for path in files}


@cache
def _compressed(content: bytes) -> bytes:
    return gzip.compress(content, compresslevel=6)


def _file(request: Request, path: Path, caching: str) -> Response:
    content = path.read_bytes()
    headers = {
        "Cache-Control": caching,
        "Content-Security-Policy": _POLICY,
        "Vary": "Accept-Encoding",
    }
    if "gzip" in request.headers.get("accept-encoding", ""):
        content, headers["Content-Encoding"] = _compressed(content), "gzip"
    media_type = _MEDIA_TYPES.get(path.suffix, "application/octet-stream")
    return Response(content, headers=headers, media_type=media_type)
