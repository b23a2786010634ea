"""Scores as lines of text, and the rows that the papers published."""

from collections.abc import Mapping, Sequence

Row = Sequence[float]

MSD_ROWS: dict[str, Row] = {
    # The paper has one accuracy, and its code computes both kinds.
    "published: MirrorNet on MSD test": (78.46, 0.933, 0.933, 0.857, 0.085, 6.46),
    "published: the same with the CRF": (78.95, 0.933, 0.933, 0.857, 0.065, 6.39),
}
DMS_ROWS: dict[str, Row] = {"published: DMS-46 on DMS test": (0.729, 0.585, 0.420)}


def table(title: str, columns: Sequence[str], rows: Mapping[str, Row]) -> dict[str, str]:
    def cell(column: str, value: float) -> str:
        return f"{value:.{2 if column in ('IoU', 'BER') else 3}f}"

    cells = {name: list(map(cell, columns, row)) for name, row in rows.items()}
    return text_table(title, columns, cells)


def text_table(
    title: str, columns: Sequence[str], rows: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    def line(cells: Sequence[str]) -> str:
        return "".join(f"{text:<16}" for text in cells).rstrip()

    return {title: line(columns), **{f"  {name}": line(row) for name, row in rows.items()}}
