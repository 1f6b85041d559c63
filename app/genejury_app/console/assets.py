"""The style sheet, the script and the icon. The console fetches nothing else that is not a page or a figure."""

import hashlib
from functools import cache
from importlib.resources import files

from fastapi import APIRouter, HTTPException, Response

router = APIRouter(include_in_schema=False)

_ASSETS = {
    "console.css": (
        "text/css",
        ["reports/templates/content.css", "console/static/layout.css", "console/static/controls.css"],
    ),
    "console.js": ("text/javascript", ["console/static/console.js"]),
    "icon.svg": ("image/svg+xml", ["console/static/icon.svg"]),
}


@router.get("/static/{name}")
async def get_asset(name: str) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404)
    return Response(_content(name), media_type=_ASSETS[name][0], headers={"Cache-Control": "max-age=86400"})


@cache
def assets_digest() -> str:
    """Pages put it in each asset's address, so that no browser keeps an old one after an upgrade."""
    return hashlib.sha256(b"".join(map(_content, _ASSETS))).hexdigest()[:12]


@cache
def _content(name: str) -> bytes:
    return b"\n".join(files("genejury_app").joinpath(part).read_bytes() for part in _ASSETS[name][1])
