"""Uploaded files as paths, which is how the library reads them."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from starlette.datastructures import UploadFile

from genejury.errors import InputError

_LONGEST_NAME_BYTES = 255


def is_upload(content_type: str) -> bool:
    return content_type.lower().startswith("multipart/form-data")


def file_name(upload: UploadFile) -> str:
    """The upload's base name, which can give its sample an ID. Some browsers send a whole Windows path."""
    name = PureWindowsPath(upload.filename or "").name
    if name in {"", ".."} or not name.isprintable() or len(name.encode()) > _LONGEST_NAME_BYTES:
        raise InputError(f"An uploaded file needs a printable name of at most {_LONGEST_NAME_BYTES} bytes.")
    return name


@contextmanager
def saved(uploads: Sequence[UploadFile]) -> Iterator[list[Path]]:
    """The uploads under their own names in a scratch folder, for the length of the block."""
    with TemporaryDirectory(prefix="genejury-") as scratch:
        paths = [Path(scratch, str(number), file_name(upload)) for number, upload in enumerate(uploads)]
        for upload, path in zip(uploads, paths, strict=True):
            path.parent.mkdir()
            upload.file.seek(0)
            with path.open("wb") as copy:
                shutil.copyfileobj(upload.file, copy)
        yield paths
