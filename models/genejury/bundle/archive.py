"""The container: a zip of `manifest.json` and `.npy` files, with a format version and a digest over all of it."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from secrets import token_hex
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from genejury.data.records import Arrays
from genejury.errors import BundleError

LARGEST_BUNDLE = 2**30

_MANIFEST = "manifest.json"
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError)


@dataclass(frozen=True)
class Archive:
    content: bytes
    digest: str

    @classmethod
    def write(cls, manifest: Mapping[str, Any], arrays: Arrays) -> Self:
        """The same manifest and arrays always give the same bytes."""
        members = {name: _npy(array) for name, array in arrays.items()}
        digest = _digest(manifest, members)
        members[_MANIFEST] = json.dumps({"digest": digest, **manifest}, allow_nan=False).encode()
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, member in members.items():
                archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED, compresslevel=1)
        return cls(content.getvalue(), digest)

    @classmethod
    def read(cls, content: bytes, *, name: str, versions: Sequence[int]) -> tuple[Self, dict[str, Any], Arrays]:
        """Return the archive, its manifest and its arrays, once the version and the digest are checked."""
        try:
            members = _unzip(content, name)
            manifest = dict(json.loads(members.pop(_MANIFEST)))
            version, digest = manifest["format_version"], manifest.pop("digest")
        except BundleError:
            raise
        except (*_ZIP_FAULTS, TypeError) as error:
            raise BundleError(f"{name} is damaged, or is not a GeneJury bundle ({error}).") from error
        if version not in versions:
            raise BundleError(
                f"{name} has bundle format version {version!r}, and this release reads up to {max(versions)}. "
                "Upgrade GeneJury to open it."
            )
        if digest != _digest(manifest, members):
            raise BundleError(f"{name} is damaged: its contents do not match its digest. Get a fresh copy.")
        try:
            arrays = {key: np.lib.format.read_array(io.BytesIO(member)) for key, member in members.items()}
        except (ValueError, EOFError, MemoryError) as error:
            raise BundleError(f"{name} is damaged: it holds something other than plain arrays ({error}).") from error
        return cls(content, digest), manifest, arrays

    def save(self, path: str | PathLike[str]) -> None:
        """Write the file, replacing any that is there whole or not at all."""
        target = Path(path)
        partial = target.with_name(f".{token_hex(8)}.partial")
        try:
            partial.write_bytes(self.content)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def is_bundle(path: Path) -> bool:
    """Whether the file is meant to be a bundle, by its name or else by its contents. It may still be damaged."""
    if path.suffix.lower() == ".gjb":
        return True
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    with suppress(*_ZIP_FAULTS), zipfile.ZipFile(path) as archive:
        return _MANIFEST in archive.namelist()
    return False


def read_file(path: Path) -> bytes:
    """A bundle's bytes. Raises `BundleError` if the file cannot be opened or is too large."""
    try:
        with path.open("rb") as file:
            if path.stat().st_size > LARGEST_BUNDLE:
                raise BundleError(f"{path} is larger than the {LARGEST_BUNDLE >> 30} GiB that a bundle may hold.")
            return file.read()
    except OSError as error:
        raise BundleError(f"The bundle {path} cannot be opened: {error.strerror}.") from error


def _unzip(content: bytes, name: str) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_BUNDLE:
            raise BundleError(f"{name} unpacks to more than the {LARGEST_BUNDLE >> 30} GiB that a bundle may hold.")
        return {member.filename: archive.read(member) for member in archive.infolist() if not member.is_dir()}


def _npy(array: NDArray[Any]) -> bytes:
    content = io.BytesIO()
    np.lib.format.write_array(content, np.asarray(array), allow_pickle=False)
    return content.getvalue()


def _digest(manifest: Mapping[str, Any], members: Mapping[str, bytes]) -> str:
    digests = {name: hashlib.sha256(member).hexdigest() for name, member in members.items()}
    canonical = json.dumps([manifest, digests], sort_keys=True, separators=(",", ":"))
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"
