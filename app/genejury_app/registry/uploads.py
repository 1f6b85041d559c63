"""Open an uploaded bundle, for the API and the console alike."""

from fastapi import UploadFile

import genejury
from genejury.bundle.archive import LARGEST_BUNDLE
from genejury.errors import LimitError
from genejury.model import Model
from genejury_app.runtime.context import Context


def load_upload(file: UploadFile, context: Context) -> Model:
    if (file.size or 0) > LARGEST_BUNDLE:
        raise LimitError(f"A bundle may have at most {LARGEST_BUNDLE:,} bytes.")
    with context.memory.reserve(LARGEST_BUNDLE + (file.size or 0)):  # The most that it may unpack to.
        return genejury.load(file.file.read())
