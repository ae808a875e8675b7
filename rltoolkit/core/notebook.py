"""Tables for a notebook's cell. Every word is escaped, so a user's label stays text."""

import html
import itertools
from collections.abc import Iterable, Sequence

# A longer or wider table is cut here, and says so.
MOST_ROWS = 20
_MOST_COLUMNS = 16
_LONGEST_CELL = 400


class Bold(str):
    """A cell that stands out."""


def page(*parts: str) -> str:
    """What `_repr_html_` returns, from paragraphs and tables. The classes stop MathJax from reading $ as maths."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def heading(words: str) -> str:
    return f"<p><b>{html.escape(words)}</b></p>"


def paragraphs(*sentences: str) -> str:
    return "".join(f"<p>{html.escape(words)}</p>" for words in sentences if words)


def table(
    header: Sequence[str], rows: Iterable[Sequence[object]], total: int | None = None, text_columns: int = 1
) -> str:
    """The first `text_columns` are aligned left, and the rest right.

    Given the `total` of the rows, it reads only the first few, and counts the rest. With none, it shows them all.
    """
    if total is not None:
        rows = itertools.islice(rows, MOST_ROWS)
    head = _row("th", header, text_columns) if header else ""
    body = "".join(_row("td", row, text_columns) for row in rows)
    left_out = []
    if total is not None and total > MOST_ROWS:
        left_out.append(f"The first {MOST_ROWS} of {total:,} rows.")
    if len(header) > _MOST_COLUMNS:
        left_out.append(f"The first {_MOST_COLUMNS} of {len(header):,} columns.")
    return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>{paragraphs(' '.join(left_out))}"


def matrix(title: str, rows: Sequence[str], columns: Sequence[str], numbers: Iterable[Iterable[float]]) -> str:
    """Numbers, with a name for each row and each column."""
    return table([title, *columns], ([name, *row] for name, row in zip(rows, numbers, strict=True)), len(rows))


def facts(named: dict[str, object]) -> str:
    """A row for each name, unless its value is None."""
    rows = [(name, value) for name, value in named.items() if value is not None]
    return table((), rows) if rows else ""


def _row(tag: str, cells: Sequence[object], text_columns: int) -> str:
    written = []
    for column, cell in enumerate(cells[:_MOST_COLUMNS]):
        side = "left" if column < text_columns else "right"
        written.append(f'<{tag} style="text-align: {side}">{_cell(cell)}</{tag}>')
    return f"<tr>{''.join(written)}</tr>"


def _cell(cell: object) -> str:
    if cell is None:
        return ""
    words = f"{cell + 0:.6g}" if isinstance(cell, float) else str(cell)
    if len(words) > _LONGEST_CELL:
        words = words[:_LONGEST_CELL] + "…"
    if isinstance(cell, Bold):
        return f"<b>{html.escape(words)}</b>"
    return html.escape(words)
