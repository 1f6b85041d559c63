"""Tables, messages and progress bars. What users named (samples, genes, classes) is shown as text, never obeyed."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

_CONTROL_CHARACTERS = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))}
# In a file or a pipe, a row stays on one line.
_UNLIMITED_WIDTH = 100_000


def plain(text: object, style: str = "") -> Text:
    return Text(str(text).translate(_CONTROL_CHARACTERS), style=style)


def say(text: str = "", *, style: str = "", err: bool = False) -> None:
    _console(err=err).print(plain(text, style), soft_wrap=True)


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        say(f"Warning: {message}", style="yellow", err=True)


def note(messages: Iterable[str]) -> None:
    for message in messages:
        say(f"Note: {message}", style="dim", err=True)


def show_table(headers: Sequence[str], rows: Iterable[Sequence[object]], *, title: str = "") -> None:
    """Print a table after an empty line. Columns of whole numbers are set to the right."""
    body = list(rows)
    counts = [all(isinstance(row[column], int) for row in body) for column in range(len(headers))]
    columns = (
        Column(plain(header), overflow="fold", justify="right" if is_count else "left")
        for header, is_count in zip(headers, counts, strict=True)
    )
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in body:
        table.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    say()
    if title:
        say(title, style="bold")
    _console().print(table)


def width() -> int:
    return _console().width


@contextmanager
def progress_bar(first_stage: str) -> Iterator[Callable[[str, float], None]]:
    """Yield a callback of (stage, share done) that moves a bar on standard error, if that is a terminal."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = _console(err=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(first_stage, total=None)
        yield lambda stage, share: bar.update(task, description=stage, completed=share, total=1)


def _console(*, err: bool = False) -> Console:
    return Console(stderr=err, width=None if (sys.stderr if err else sys.stdout).isatty() else _UNLIMITED_WIDTH)
