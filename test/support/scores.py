"""Reads the tables of `evaluate`."""

from mirror_training.evaluation.tables import labelled_lines


def rows_of(scores, title):
    """The words of each row, by its name."""
    _, *rows = labelled_lines({title: scores[title]})
    return {name.strip(): text.split() for name, text in rows}
