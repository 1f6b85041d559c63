"""Files by name: which of a folder's or an upload's files hold samples, and what those samples are called."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO, IOBase
from pathlib import Path, PurePath, PurePosixPath
from typing import BinaryIO, Self, TypeVar

from genejury.errors import InputError, LimitError, listed
from genejury.io.limits import MAX_SAMPLES, check_limit

File = TypeVar("File")

# How the names of the quantifiers' own files end. Where one sample has several, the first is read: genes come first.
_QUANTIFIER_ENDINGS = (
    "quant.genes.sf",
    "genes.results",
    "genes.fpkm_tracking",
    "star_gene_counts.tsv",
    "quant.sf",
    "abundance.tsv",
    "isoforms.results",
    "isoforms.fpkm_tracking",
    "ReadsPerGene.out.tab",
)
_EXTENSION_WORD = r"csv|tsv|txt|tab|xlsx?|parquet|gct|res|rcc|h5ad|sf|results|counts?|htseq|fpkm_tracking"
_EXTENSION = rf"\.({_EXTENSION_WORD})"
_DATA_FILE = re.compile(rf".+{_EXTENSION}(\.gz)?", re.IGNORECASE)
_TOOL_WORD = r"quant|abund(ance)?|rna_seq|(augmented_)?star_gene_counts|htseq|(feature)?counts?|genes?|isoforms"
_ALIGNER_WORD = r"Aligned|sortedByCoord|toTranscriptome|out|sorted|sort|markdup|dedup|umi_dedup|accepted_hits"
_ENDING = re.compile(
    rf"(Aligned\b)?((^|[._-])({_ALIGNER_WORD}))*\.(bam|cram|sam)$"
    rf"|([._-]?ReadsPerGene\.out|((^|[._-])({_TOOL_WORD}))*)({_EXTENSION})?(\.gz)?$",
    re.IGNORECASE,
)
_ALIGNMENT = re.compile(r"\.(bam|cram|sam)$", re.IGNORECASE)
# What pipelines and people leave beside the samples.
_SIDE_FILE = re.compile(
    r"(readme|manifest|annotations|metadata|md5sums?|streaming_log\w*|gdc_manifest)\b.*|samples\.\w+|~\$.*"
    r"|(.*[._-])?sample[ _-]?sheet.*"
    r"|(.*[._-])?(labels|tx2gene|metrics|summary|stats|usage|versions|fastq_list|SJ\.out)\.\w+(\.gz)?",
    re.IGNORECASE,
)
_SIDE_FOLDERS = frozenset({"aux_info", "libParams", "log", "logs", "multiqc", "pipeline_info", "__MACOSX"})
# A name made of these words alone is no sample's: any number of patients' files and folders have it.
_COMMON_WORD = re.compile(
    rf"{_TOOL_WORD}|{_EXTENSION_WORD}|salmon|kallisto|star|rsem|stringtie|cufflinks|dragen|bam"
    r"|raw|reads?|expression|tpm|fpkm|rna|seq|copy"
    r"|uploads?|inbox|fakepath|downloads?|desktop|documents|te?mp|data|results?|out(put)?|quants|\(\d+\)",
    re.IGNORECASE,
)
_NAMES_LISTED = 20


@dataclass(frozen=True)
class NamedFile:
    """A file to read that need not be on disk, such as an upload.

    Parameters
    ----------
    name : str
        Its name, after any folders that it was sent with, as in `S1/quant.sf`. They can give a sample its ID.
    content : bytes, binary file or Path
        A binary file must be seekable. It is read from its start, and left open.

    Examples
    --------
    >>> import genejury
    >>> genejury.read(NamedFile("S1.csv", b"TP53,40\\nMYC,60\\n")).samples
    ('S1',)
    """

    name: str
    content: bytes | BinaryIO | Path

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> Self:
        """A file on disk. The working folder names no sample, as any patient's `quant.sf` may be copied there."""
        given = Path(path)
        # Not `resolve`: workflow managers link results under the names that matter.
        return cls(given.name if given.parent == Path() and given.is_file() else os.path.abspath(given), given)  # noqa: PTH100

    @property
    def path(self) -> PurePath:
        return _as_path(self.name)

    @property
    def short_name(self) -> str:
        """The name for a message: with its folder, where a tool gives every sample's file the same name."""
        by_folder = sample_id_of(self.path) != sample_id_of(self.path.name)
        return self.name_with_folder if by_folder else self.path.name

    @property
    def name_with_folder(self) -> str:
        return "/".join(self.path.parts[-2:])

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        if isinstance(self.content, Path):
            if not self.content.is_file():
                problem = "This is not a regular file." if self.content.exists() else "There is no such file or folder."
                raise InputError(problem)
            with self.content.open("rb") as stream:
                yield stream
        elif isinstance(self.content, bytes):
            yield BytesIO(self.content)
        else:
            self.content.seek(0)
            yield self.content


Source = str | os.PathLike[str] | NamedFile | Iterable[str | os.PathLike[str] | NamedFile]


def sample_id_of(name: str | PurePath) -> str:
    """A file's name without its extension and the tool's ending; else its folder's name; or empty if neither tells."""
    path = _as_path(str(name))
    names = (_ENDING.sub("", path.name, count=1).strip(), path.parent.name.strip(". "))
    return next((name for name in names if not all(map(_COMMON_WORD.fullmatch, re.findall(r"[^\s._-]+", name)))), "")


def is_file_name(name: str) -> bool:
    return bool(_DATA_FILE.fullmatch(name)) or is_alignment(name)


def is_alignment(name: str) -> bool:
    return bool(_ALIGNMENT.search(name))


def _refuse_closed(error: OSError) -> None:
    raise InputError(f"The folder {Path(error.filename).name!r} could not be opened: {error.strerror}.") from error


def files_in(folder: Path, *, on_closed: Callable[[OSError], None] = _refuse_closed) -> tuple[list[Path], list[Path]]:
    """The expression files at any depth, in order of name, and the files that were passed over."""
    paths: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=on_closed, followlinks=True):
        # Workflow managers fill their result folders with links, and a link may lead back up.
        if (real := Path(parent).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(filter(_is_searched, folders))
        paths += (Path(parent, name) for name in names if not name.startswith("."))
        check_limit(len(paths), 20 * MAX_SAMPLES, "files in a folder")
    paths.sort()
    taken = _choose_in_folder([PurePath(folder.resolve().name, path.relative_to(folder)) for path in paths])
    if not taken:
        raise InputError(
            "The folder holds no expression files. Name the files themselves if their endings are unusual."
        )
    return _partition(paths, taken)


def find_files(source: Source) -> tuple[list[NamedFile], tuple[str, ...]]:
    """The files to read, and a note on those that were passed over."""
    entries = list(source) if isinstance(source, Iterable) and not isinstance(source, str | IOBase) else [source]
    if not entries or not all(isinstance(entry, str | os.PathLike | NamedFile) for entry in entries):
        raise InputError("Give the path of an expression file or of a folder, or a list of such paths.")
    files: list[NamedFile] = []
    passed: list[NamedFile] = []
    for entry in entries:
        if isinstance(entry, NamedFile) or not Path(entry).is_dir():
            files.append(entry if isinstance(entry, NamedFile) else NamedFile.at(entry))
            continue
        with naming_file(Path(entry).name or str(entry)):
            taken, others = files_in(Path(entry))
        files += (NamedFile.at(path.absolute()) for path in taken)
        passed += (NamedFile(str(path), path) for path in others)
    check_limit(len(files), MAX_SAMPLES, "files")
    paths = Counter(file.content.absolute() for file in files if isinstance(file.content, Path))
    if repeated := [path.name for path, count in paths.items() if count > 1]:
        raise InputError(f"{repeated[0]}: The file was given twice, which makes duplicate sample IDs.")
    files, side_files = _choose_files(files)
    return files, _note_on_passed([*passed, *side_files], read=files)


@contextmanager
def naming_file(name: str) -> Iterator[None]:
    """Put the file's name before whatever goes wrong with reading it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
    except OSError as error:
        raise InputError(f"{name}: The file cannot be read ({error.strerror or error}).") from None
    except MemoryError:
        raise LimitError(f"{name}: The input is too large for the memory available. Split it.") from None


def _note_on_passed(passed: Sequence[NamedFile], *, read: Sequence[NamedFile]) -> tuple[str, ...]:
    """The tables that could be further samples come first, so that logs and reports do not crowd them out."""
    known = {sample_id_of(file.path) for file in read}

    def order(path: PurePath) -> tuple[bool, bool, str]:
        return not _is_data(path) or _rank(path) is not None, path.name.partition(".")[0] in known, path.name

    names = dict.fromkeys(path.name for path in sorted((file.path for file in passed), key=order))
    return (f"Passed over these files in the folder: {listed(names, most=_NAMES_LISTED)}.",) if names else ()


def _choose_files(files: Sequence[NamedFile]) -> tuple[list[NamedFile], list[NamedFile]]:
    """Of files that were given one by one, those to read and those to pass over.

    All are read, unless they are a folder that was uploaded, or some are a quantifier's output with its side files.
    """
    paths = [file.path for file in files]
    if all(not isinstance(file.content, Path) and len(file.path.parts) > 1 for file in files):
        taken = _choose_in_folder(paths)
    else:
        taken = _choose_beside_quantifiers(dict(enumerate(paths)))
    return _partition(files, taken) if taken else (list(files), [])


def _partition(files: Sequence[File], taken: set[int]) -> tuple[list[File], list[File]]:
    return [files[at] for at in sorted(taken)], [file for at, file in enumerate(files) if at not in taken]


def _choose_in_folder(paths: Sequence[PurePath]) -> set[int]:
    """The positions of the files that hold samples. Each path starts with the folder's own name."""
    data = {at: path for at, path in enumerate(paths) if _is_data(path) and all(map(_is_searched, path.parts[1:]))}
    if not any(_rank(path) is not None for path in data.values()):
        return set(data)
    # A pipeline's subfolders are full of tables that are reports. Only one that is named after its folder may count.
    return _choose_beside_quantifiers(
        {
            at: path
            for at, path in data.items()
            if len(path.parts) <= 2 or _rank(path) is not None or sample_id_of(path) == path.parent.name
        }
    )


def _choose_beside_quantifiers(paths: dict[int, PurePath]) -> set[int]:
    """Each sample's best file from a quantifier, and the other tables that are not about those same samples."""
    ranks = {at: rank for at, path in paths.items() if (rank := _rank(path)) is not None}
    if not ranks:
        return set(paths)
    keys = {at: (paths[at].parent, sample_id_of(paths[at])) for at in ranks}
    best = {keys[at]: ranks[at] for at in sorted(ranks, key=ranks.__getitem__, reverse=True)}
    known = {sample for _, sample in best} - {""}

    def is_other_sample(path: PurePath) -> bool:
        # Tools write `S1.insert_sizes.txt` beside `S1.quant.sf`, whereas `S1_relapse.txt` is another sample.
        prefixes = (path.name[: mark.start()] for mark in re.finditer(r"\.", path.name))
        names = [sample_id_of(path), path.parent.name, *prefixes]
        return _is_data(path) and ".merged." not in path.name and known.isdisjoint(names)

    return {at for at, path in paths.items() if (ranks[at] == best[keys[at]] if at in ranks else is_other_sample(path))}


def _rank(path: PurePath) -> int | None:
    name = path.name.removesuffix(".gz")
    return next((rank for rank, ending in enumerate(_QUANTIFIER_ENDINGS) if name.endswith(ending)), None)


def _is_data(path: PurePath) -> bool:
    return bool(_DATA_FILE.fullmatch(path.name)) and not _SIDE_FILE.fullmatch(path.name)


def _is_searched(name: str) -> bool:
    return not name.startswith(".") and name not in _SIDE_FOLDERS


def _as_path(name: str) -> PurePath:
    # The name of a file on disk may hold bytes that are not text, and no result could be written with them.
    return PurePosixPath(name.encode(errors="replace").decode().replace("\\", "/"))
