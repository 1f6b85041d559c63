"""Request bodies: uploaded files and JSON."""

import shutil
from codecs import BOM_UTF8
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO, TypeVar, cast

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from genejury import NamedFile
from genejury.errors import InputError
from genejury.io.folders import find_files
from genejury_app.runtime.scratch import scratch_folder
from genejury_app.web.problems import invalid

_LONGEST_NAME_BYTES = 255

Schema = TypeVar("Schema", bound=BaseModel)

NOT_A_FORM = "This route takes no form. Send JSON, with `Content-Type: application/json`."
_IN_MEMORY_BYTES = 2**20
_SMALL_FORM_BYTES = 8 * 2**20  # One sample's file, from any of the usual quantifiers.
_BYTES_IN_A_WRITE = 2 * 2**20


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


@contextmanager
def saved_samples(uploads: Sequence[UploadFile]) -> Iterator[tuple[list[Path], tuple[str, ...]]]:
    """Like `saved`, but only the files that hold samples, with a note on the others. Their whole paths tell which."""
    files, notes = find_files(named_files(uploads))
    contents = {file.content for file in files}
    with saved([upload for upload in uploads if upload.file in contents]) as paths:
        yield paths, notes


@dataclass(frozen=True)
class Body:
    """A body that has arrived whole. A large one is on disk until there is memory for it."""

    content: FormData | UploadFile

    @property
    def size(self) -> int:
        if isinstance(self.content, UploadFile):
            return size_of([self.content])
        return size_of([part for _, part in self.content.multi_items() if isinstance(part, UploadFile)])

    @property
    def is_small(self) -> bool:
        """Whether parsing it is quick enough for the event loop. A form never is: its files may be compressed."""
        return isinstance(self.content, UploadFile) and self.size <= _IN_MEMORY_BYTES

    def read(self) -> bytes:
        if isinstance(self.content, FormData):
            raise InputError(NOT_A_FORM)
        self.content.file.seek(0)
        return self.content.file.read()


@asynccontextmanager
async def receive_body(request: Request) -> AsyncIterator[Body]:
    if is_upload(request.headers.get("content-type", "")):
        form = await _receive_form(request)
        try:
            yield Body(form)
        finally:
            await form.close()
    else:
        with SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
            content = UploadFile(cast(BinaryIO, file), size=0)
            async for chunk in request.stream():
                await content.write(chunk)
            yield Body(content)


async def _receive_form(request: Request) -> FormData:
    """Like `request.form()`, which writes each packet of a file over 1 MiB to disk through a thread."""
    chunks = request.stream()
    is_small = int(request.headers.get("content-length", _SMALL_FORM_BYTES)) < _SMALL_FORM_BYTES
    parser = MultiPartParser(request.headers, chunks if is_small else _joined(chunks))
    if is_small:
        parser.spool_max_size = _SMALL_FORM_BYTES
    try:
        return await parser.parse()
    except MultiPartException as error:
        raise HTTPException(400, error.message) from None


async def _joined(chunks: AsyncIterator[bytes]) -> AsyncGenerator[bytes]:
    held: list[bytes] = []
    size = 0
    async for chunk in chunks:
        held.append(chunk)
        if (size := size + len(chunk)) >= _BYTES_IN_A_WRITE:
            yield b"".join(held)
            held, size = [], 0
    yield b"".join(held)


def load_json(body: bytes, *, allow_nan: bool = False) -> Any:
    """Unlike Python's own parser, refuse NaN, lone surrogates and nesting without end."""
    try:
        return from_json(body.removeprefix(BOM_UTF8), allow_inf_nan=allow_nan)
    except ValueError as error:
        raise InputError(f"Invalid JSON: {error}") from None


def validated(schema: type[Schema], content: object) -> Schema:
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        raise invalid(error) from None
