"""Figures have addresses of their own, so that a page does not wait for them."""

from typing import TYPE_CHECKING

from fastapi import Response

from genejury_app.reports.drawing import draw
from genejury_app.reports.routes import SELF_CONTAINED

if TYPE_CHECKING:
    from genejury.figures.gallery import Gallery


def figure(gallery: "Gallery", name: str) -> Response:
    # What it shows never changes. The cookie in `Vary` keeps it from whoever signs in next at that browser.
    headers = {"Content-Security-Policy": SELF_CONTAINED, "Cache-Control": "private, max-age=3600", "Vary": "Cookie"}
    return Response(draw(gallery, name), media_type="image/svg+xml", headers=headers)
