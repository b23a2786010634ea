"""Scores as lines of text, and the rows that the papers published."""

from collections.abc import Mapping, Sequence

Row = Sequence[float]
Scores = dict[str, str]
"""Text by label. A table is one entry, with a line for each row, since tables share row names."""

MSD_ROWS: dict[str, Row] = {
    # The paper has one accuracy, and its code computes both kinds.
    "published: MirrorNet on MSD test": (78.46, 0.933, 0.933, 0.857, 0.085, 6.46),
    "published: the same with the CRF": (78.95, 0.933, 0.933, 0.857, 0.065, 6.39),
}
DMS_ROWS: dict[str, Row] = {"published: DMS-46 on DMS test": (0.729, 0.585, 0.420)}


def table(title: str, columns: Sequence[str], rows: Mapping[str, Row]) -> Scores:
    def cell(column: str, value: float) -> str:
        return f"{value:.{2 if column in ('IoU', 'BER') else 3}f}"

    cells = {name: list(map(cell, columns, row)) for name, row in rows.items()}
    return text_table(title, columns, cells)


def text_table(title: str, columns: Sequence[str], rows: Mapping[str, Sequence[str]]) -> Scores:
    def line(cells: Sequence[str]) -> str:
        return "".join(f"{text:<16}" for text in cells).rstrip()

    lines = (f"  {name}\t{line(row)}" for name, row in rows.items())
    return {title: "\n".join([line(columns), *lines])}


def labelled_lines(scores: Scores) -> list[tuple[str, str]]:
    lines = (line for name, text in scores.items() for line in f"{name}\t{text}".split("\n"))
    return [(label, text) for label, _, text in (line.rpartition("\t") for line in lines)]


def aligned(scores: Scores) -> str:
    lines = labelled_lines(scores)
    width = max(len(label) for label, _ in lines)
    return "\n".join(f"{label:<{width}}  {text}" for label, text in lines)
