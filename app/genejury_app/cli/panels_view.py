"""A panel search's report, for the terminal."""

from genejury.panels.report import Nested, PanelReport
from genejury_app.cli.terminal import say, show_table

_RECURRING_GENES = 5


def show_panels(report: PanelReport) -> None:
    _show_list(report)
    _show_sizes(report)
    if report.outer_folds:
        _show_recurrence(report)
        show_table(
            ["Genes", "Added", *_nested_cells(report.curve[0].nested)],
            [(point.genes, point.added, *_nested_cells(point.nested).values()) for point in report.curve],
            title="As genes are added in rank order",
        )
    say()
    say(f"Recommended: panel {report.panels.index(report.recommended) + 1}, {', '.join(report.recommended.genes)}")
    say(f"Reference genes, to normalise each sample: {', '.join(report.reference_genes) or 'none'}")
    if nested := report.sizes[len(report.recommended.genes) - 1].nested:
        say(f"Expect {nested.accuracy} right. Always naming the commonest class gives {report.majority.value:.1%}.")
    else:
        say("These samples chose the panels, so new samples will do worse. Leave out --no-nested to learn by how much.")


def _show_list(report: PanelReport) -> None:
    with_svm = report.recommended.svm_accuracy is not None
    show_table(
        ["Panel", "Size", "Genes", "Optimistic accuracy", *["SVM"] * with_svm],
        [
            (number, len(panel.genes), ", ".join(panel.genes), f"{panel.accuracy:.1%}")
            + ((f"{panel.svm_accuracy:.1%}",) if with_svm else ())
            for number, panel in sorted(enumerate(report.panels, start=1), key=lambda pair: len(pair[1].genes))
        ],
        title="The best panels of each size",
    )


def _show_sizes(report: PanelReport) -> None:
    show_table(
        ["Size", "Tried", "Best of all (optimistic)", "Reached by", *_nested_cells(report.sizes[0].nested)],
        [
            (
                each.size,
                each.tried,
                f"{each.best_accuracy:.1%}",
                f"{each.tied} of {each.validated}",
                *_nested_cells(each.nested).values(),
            )
            for each in report.sizes
        ],
        title="What each size can do",
    )


def _show_recurrence(report: PanelReport) -> None:
    show_table(
        ["Size", "Genes (folds)"],
        [
            (each.size, ", ".join(f"{gene} ({folds})" for gene, folds in [*each.recurrence.items()][:_RECURRING_GENES]))
            for each in report.sizes
        ],
        title=f"Genes that recur in the best panels of the {report.outer_folds} outer folds",
    )


def _nested_cells(nested: Nested | None) -> dict[str, object]:
    """A row's cells, by their headers."""
    if nested is None:
        return {}
    cells = {"Nested": nested.accuracy, "Balanced": f"{nested.balanced_accuracy:.1%}", "SVM": nested.svm_accuracy}
    return {header: cell for header, cell in cells.items() if cell}
