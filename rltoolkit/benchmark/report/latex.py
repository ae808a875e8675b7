"""Tables as LaTeX. They need only booktabs, and compile under pdfLaTeX, XeLaTeX and LuaLaTeX whatever a label holds."""

import re
import textwrap
import unicodedata

from rltoolkit.benchmark.summary.tables import Cell, Table

# The letters in a line of a note under a table.
_NOTE_WIDTH = 100
# A label of more letters is broken between its words, in a box that holds about so many.
_LABEL_WIDTH = 24
_LABEL_BOX = r"\parbox[t]{10em}{\raggedright\hangindent=1em %s\strut}"
_OPENING = r"""% Needs \usepackage{booktabs}. With graphicx, it also shrinks to fit the line.
% Brackets hold 95% intervals. Returns are interquartile means over seeds. Regret, steps and seconds are medians.
\begingroup\small\setlength{\tabcolsep}{3pt}%
\setbox0=\hbox{%"""
_CLOSING = r"""\end{tabular}}%
\ifdefined\resizebox\ifdim\wd0>\linewidth\setbox0=\hbox{\resizebox{\linewidth}{!}{\box0}}\fi\fi
\leavevmode\box0\endgroup"""
_SPECIALS = {
    **{sign: rf"\{sign}" for sign in "&%#_{}"},
    # The usual commands for these take a font that many installations have only as bitmaps.
    "$": r"{\char36}",
    "`": r"\`{}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    # At the start of a row, these would be read as part of the command that ends the row before.
    "[": "{[}",
    "*": "{*}",
}
_LETTERS = {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "ı": "i"}
_SIGNS = {"–": "textendash", "—": "textemdash", "…": "ldots", "’": "textquoteright"}
_MATH = {"×": r"\times", "±": r"\pm", "≤": r"\leq", "≥": r"\geq", "≈": r"\approx", "→": r"\to", "∞": r"\infty"}
_MATH |= {"−": "-", "·": r"\cdot", "²": "^2", "³": "^3", "µ": r"\mu", "ε": r"\varepsilon", "λ": r"\lambda"}
_MATH |= {"†": r"\dagger", "°": r"^\circ", "Λ": r"\Lambda"}
_MATH |= {letter: "\\" + unicodedata.name(letter).split()[-1].lower() for letter in "αβγδζηθικμνξπρστυφχψω"}
_MATH |= {letter: "\\" + unicodedata.name(letter).split()[-1].title() for letter in "ΓΔΘΞΠΣΦΨΩ"}
# By combining character. The default font encoding has all of these.
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_COMMANDS = (
    _SPECIALS
    | {letter: rf"\{name}{{}}" for letter, name in (_LETTERS | _SIGNS).items()}
    | {sign: f"${command}$" for sign, command in _MATH.items()}
)


def tabular(table: Table) -> str:
    """To `\\input` inside a `table` of the paper's own, which gives the caption."""
    columns = len(table.header)
    rows = [[*map(_label, row[: table.text_columns]), *map(_number, row[table.text_columns :])] for row in table.rows]
    notes = [line for note in table.notes for line in textwrap.wrap(note, _NOTE_WIDTH)]
    lines = [
        _OPENING,
        rf"\begin{{tabular}}{{@{{}}{'l' * table.text_columns}{'r' * (columns - table.text_columns)}@{{}}}}",
        r"\toprule",
        _row(list(map(escaped, table.header))),
        r"\midrule",
        *map(_row, rows),
        r"\bottomrule",
        *(_row([rf"\multicolumn{{{columns}}}{{@{{}}l@{{}}}}{{\footnotesize {escaped(line)}}}"]) for line in notes),
        _CLOSING,
    ]
    return "\n".join(lines) + "\n"


def escaped(text: str) -> str:
    letters = "".join(map(_letter, unicodedata.normalize("NFC", text)))
    return re.sub("-(?=-)", "-{}", letters)  # Two hyphens would make a dash.


def _letter(letter: str) -> str:
    if letter in _COMMANDS:
        return _COMMANDS[letter]
    if not letter.isprintable():
        return " "
    if letter.isascii():
        return letter
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}"
    # pdfLaTeX stops at a letter that its fonts lack, so there it loses its accents, or is written as its number.
    plain = base if base.isascii() and base.isalpha() else f"{{[}}U+{ord(letter):04X}]"
    return rf"\ifdefined\Umathchar {letter}\else {plain}\fi{{}}"


def _label(cell: Cell) -> str:
    if len(cell.text) > _LABEL_WIDTH and all(len(word) < _LABEL_WIDTH for word in cell.text.split()):
        return _LABEL_BOX % escaped(cell.text)
    return escaped(cell.text)


def _number(cell: Cell) -> str:
    text, *ends = (re.sub(r"(?<!\w)-", "$-$", escaped(words)) for words in (cell.text, *cell.interval))
    return rf"{text} {{\scriptsize [{', '.join(ends)}]}}" if ends else text


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
