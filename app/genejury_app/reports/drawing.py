"""The library's figures as SVG. They are imported late everywhere here, since matplotlib is slow to import."""

import threading
from typing import TYPE_CHECKING

from genejury_app.runtime.errors import NotFoundError

if TYPE_CHECKING:
    from genejury.figures.gallery import Gallery

# A page asks for all its figures at once. Drawn so, they would end no sooner, and would crowd out the API's requests.
_one_at_a_time = threading.Lock()


def draw(gallery: "Gallery", name: str) -> bytes:
    from genejury.figures import render

    if name not in gallery:
        raise NotFoundError("There is no such figure.")
    with _one_at_a_time:
        return render(gallery[name](), "svg")
