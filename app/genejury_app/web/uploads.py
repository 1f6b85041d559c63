"""Uploaded files as paths, which is how the library reads them."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from starlette.datastructures import UploadFile

from genejury import NamedFile
from genejury.errors import InputError
from genejury_app.runtime.scratch import scratch_folder

_LONGEST_NAME_BYTES = 255


def is_upload(content_type: str) -> bool:
    return content_type.lower().startswith("multipart/form-data")


def size_of(uploads: Sequence[UploadFile]) -> int:
    return sum(upload.size or 0 for upload in uploads)


def named_files(uploads: Sequence[UploadFile]) -> list[NamedFile]:
    """The uploads as the library reads them, with no copy."""
    for upload in uploads:
        _check_name(upload)
        upload.file.seek(0)
    return [NamedFile(upload.filename or "", upload.file) for upload in uploads]


def _relative_path(upload: UploadFile) -> Path:
    """The file's name and the folder before it, either of which can give a sample its ID. Windows paths count."""
    sent = PureWindowsPath(upload.filename or "")
    folder = sent.parent.name if _is_usable(sent.parent.name) else "upload"
    _check_name(upload)
    return Path(folder, sent.name)


def _check_name(upload: UploadFile) -> None:
    if not _is_usable(PureWindowsPath(upload.filename or "").name):
        raise InputError(f"An uploaded file needs a printable name of at most {_LONGEST_NAME_BYTES} bytes.")


def _is_usable(name: str) -> bool:
    return name not in {"", ".."} and name.isprintable() and len(name.encode()) <= _LONGEST_NAME_BYTES


@contextmanager
def saved(uploads: Sequence[UploadFile]) -> Iterator[list[Path]]:
    """The uploads under their own names in a scratch folder, for the length of the block."""
    with scratch_folder() as scratch:
        paths = [Path(scratch, str(number), _relative_path(upload)) for number, upload in enumerate(uploads)]
        for upload, path in zip(uploads, paths, strict=True):
            path.parent.mkdir(parents=True)
            upload.file.seek(0)
            with path.open("wb") as copy:
                shutil.copyfileobj(upload.file, copy)
        yield paths
