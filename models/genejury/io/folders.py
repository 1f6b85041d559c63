"""Which files of a folder hold samples, and what a sample is called when its file does not say."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from genejury.errors import InputError
from genejury.io.limits import MAX_SAMPLES, check_limit

_EXTENSION = r"\.(csv|tsv|txt|tab|xlsx?|parquet|gct|res|rcc|h5ad|sf|results|counts?|htseq)"
_DATA_FILE = re.compile(rf".+{_EXTENSION}(\.gz)?", re.IGNORECASE)
_ENDING = re.compile(
    r"([._-]?ReadsPerGene\.out|((^|[._-])(quant|abundance|rna_seq|augmented_star_gene_counts|star_gene_counts|htseq|counts?"
    rf"|genes|isoforms))*)({_EXTENSION})?(\.gz)?$",
    re.IGNORECASE,
)
# What pipelines and people leave beside the samples.
_SIDE_FILE = re.compile(
    r"(readme|manifest|annotations|metadata|md5sums?|tx2gene|gdc_sample_sheet|gdc_manifest)\b.*"
    r"|(.*[._-])?(labels|sample_?sheet)\.\w+(\.gz)?|samples\.\w+|.*SJ\.out\.tab|~\$.*",
    re.IGNORECASE,
)
_COMMON_FOLDER = re.compile(r"uploads?|inbox|fakepath|downloads?|desktop|documents|te?mp|data|results?", re.IGNORECASE)
_SIDE_FOLDERS = frozenset({"aux_info", "libParams", "logs", "__MACOSX"})
_GENE_LEVEL = {"quant.sf": "quant.genes.sf", "isoforms.results": "genes.results"}


def sample_id_of(path: Path) -> str:
    """The file's name without its extension and the tool's own ending; if that leaves nothing, the folder's name."""
    folder = Path(os.path.abspath(path)).parent.name  # noqa: PTH100
    return _ENDING.sub("", path.name, count=1).strip() or ("" if _COMMON_FOLDER.fullmatch(folder) else folder)


def telling_name(path: Path) -> str:
    """A file's name for a message: with its folder, where the tool gives every sample's file the same name."""
    return path.name if sample_id_of(path) in path.name else with_folder(path)


def with_folder(path: Path) -> str:
    return str(Path(*path.parts[-2:]))


def _refuse_closed(error: OSError) -> None:
    raise InputError(f"The folder {Path(error.filename).name!r} could not be opened: {error.strerror}.") from error


def files_in(folder: Path, *, on_closed: Callable[[OSError], None] = _refuse_closed) -> tuple[list[Path], list[Path]]:
    """The expression files at any depth, in order of name, and the files that were passed over."""
    taken: list[Path] = []
    passed: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=on_closed, followlinks=True):
        # Workflow managers fill their result folders with links, and a link may lead back up.
        if (real := Path(parent).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _SIDE_FOLDERS)
        siblings = set(names)
        for name in names:
            if not name.startswith("."):
                (taken if _holds_samples(name, siblings) else passed).append(Path(parent, name))
        check_limit(len(taken), MAX_SAMPLES, "files")
    if not taken:
        raise InputError(
            "The folder holds no expression files. Name the files themselves if their endings are unusual."
        )
    return sorted(taken), sorted(passed)


def _holds_samples(name: str, siblings: set[str]) -> bool:
    superseded = any(
        ending in name and name.replace(ending, genes) in siblings for ending, genes in _GENE_LEVEL.items()
    )
    return bool(_DATA_FILE.fullmatch(name)) and not _SIDE_FILE.fullmatch(name) and not superseded
