"""Which rows of a table of transitions end the episode.

A column of ends that is overlooked changes every value. So each yes-or-no column must be accounted for: by a heading
that can mean nothing else, or by the user.
"""

import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from rltoolkit.core.arrays import Bools
from rltoolkit.core.errors import InputError
from rltoolkit.files.tables import Table

# Words are compared in lower case and without accents.
_TICKS = "✓ ✔ ☑ ✅ √"
_YES = f"""true t yes y on x {_TICKS} ja j wahr waar oui vrai si sim verdadero verdadeiro vero sant sann sand kylla
    tosi tak prawda ano pravda da igen igaz evet ya да так истина ναι 是 はい 예"""
_NO = """false f no n off - – — ✗ ✘ ☐ ❌ nein falsch nee onwaar non faux falso nao nej nei falskt usann falsk ei
    epatosi nie fałsz ne nepravda nu nem hamis hayır hayir tidak нет ні ложь οχι 否 いいえ 아니요"""
_MISSING = {"", "nan", "na", "n/a", "null", "none"}

_ENDS = """terminated terminal terminate terminates terminating termination done end ends ended ending finished
    gameover ende beendet terminiert fin termine terminado terminato einde"""
# These leave a heading's meaning as it is. "not" and "state" do not: a terminal state may be the one acted in.
_FILLERS = "is has does it the of episode episodes episodio game flag bool"
_LEGEND = re.compile(r"\b(y/n|yes/no|t/f|true/false|0/1|1/0|j/n|ja/nein|o/n|oui/non|s/n|si/no)\b")
# A column with one of these, in its heading or among a few values, may well be about ends.
_OF_ENDING = f"""{_ENDS} absorbing absorbed stop stops stopped continue continues continuing truncated ongoing
    alive dead death died dies survived survives"""
# So may one of two values, with one of these.
_HINTS = f"{_OF_ENDING} is has final over last"
# Two values under one of these headings are not answers, unless they speak of ends.
_REMARKS = "note notes comment comments remark remarks description unit units source"
# A status, such as alive, dead or won, has at most this many values.
_MOST_STATUSES = 5
# An answer, such as "in play", has at most this many words. More make a remark.
_ANSWER_WORDS = 3


def _plain(text: str) -> str:
    """Text in lower case, without accents and the marks that choose an emoji's style."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if unicodedata.category(letter) != "Mn")


_ANSWERS = dict.fromkeys(_plain(_YES).split(), True) | dict.fromkeys(["", *_plain(_NO).split()], False)


def read_ends(table: Table, others: Collection[int], chosen: int | None) -> Bools:
    """(rows,) whether each row ends the episode.

    `others` are the columns that have no other use, and `chosen` the one that the user gave for the ends.
    """
    headed = [column for column in others if _means_ends(table.header[column])]
    if chosen is None and headed:
        chosen = headed[0]
    ends = np.zeros(len(table.lines), np.bool_) if chosen is None else _flags(table, chosen)
    for column in others:
        if column == chosen or not _is_yes_or_no(table, column):
            continue
        if column not in headed or not np.array_equal(_flags(table, column), ends):
            raise _unexplained(table, column, chosen)
    return ends


def _words(heading: str) -> list[str]:
    """The words of `isTerminal`, `is_terminal` or `Is terminal? (y/n)`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", heading)
    plain = _LEGEND.sub(" ", _plain(spaced).replace("game over", "gameover").replace("game_over", "gameover"))
    return re.findall(r"[^\W_]+|[!~¬]", plain)  # Those three signs say "not".


def _means_ends(heading: str) -> bool:
    words = [word for word in _words(heading) if word not in _FILLERS.split()]
    return "".join(words) in _ENDS.split()


def _answer(word: str) -> bool | None:
    """What a plain word says: yes, no, or None for neither."""
    if re.fullmatch(r"[01]([.,]0+)?", word):
        return word[0] == "1"
    return _ANSWERS.get(word)


def _flags(table: Table, column: int) -> Bools:
    cells = table.words(column)
    answers = {cell: _answer(_plain(cell)) for cell in set(cells)}
    if any(_plain(cell) in _TICKS.split() for cell in answers):  # Beside ticks, a cross means no.
        answers |= {"x": False, "X": False}
    flags = [answers[cell] for cell in cells]
    if None in answers.values():
        row = flags.index(None)
        remedy = f"If this column does not mark ends, pass --set ignore={_option(table, column)}."
        raise table.error(row, column, f"expected true or false, not {cells[row]!r}. {remedy}")
    return np.array(flags, np.bool_)


def _is_yes_or_no(table: Table, column: int) -> bool:
    """Whether a column looks like answers to a question, in words that we know or not."""
    cells = table.words(column)
    if column == 0 and _numbers_the_rows(table.header[column], cells):
        return False
    counts: Counter[str] = Counter()
    for cell, count in Counter(cells).items():
        counts[_plain(cell)] += count
    marks = [word for word in counts if word not in _MISSING]
    if not marks:
        return False
    if all(_answer(word) is not None for word in marks):
        return True
    # Mostly words for yes and no, with a slip or a remark among them.
    if 2 * sum(counts[word] for word in marks if word in _ANSWERS) >= sum(counts[word] for word in marks):
        return True
    heading = table.header[column]
    if _speaks_of_ends(heading, marks):
        return True
    if len(marks) > 2:
        return False
    is_question = "?" in heading or not set(_words(heading)).isdisjoint(_HINTS.split())
    has_hint = not set(marks).isdisjoint(_HINTS.split())
    has_blanks = len(marks) < len(counts)
    is_one_sign = len(marks) == 1 and len(marks[0]) == 1 and not marks[0].isdigit() and has_blanks
    if is_question or has_hint or is_one_sign:
        return True
    is_remark = not set(_words(heading)).isdisjoint(_REMARKS.split())
    return not is_remark and (len(marks) == 2 or has_blanks) and _may_be_answers(marks)


def _speaks_of_ends(heading: str, marks: Collection[str]) -> bool:
    words = set(_words(heading))
    if len(marks) <= _MOST_STATUSES:
        words.update(word for mark in marks if _is_short(mark) for word in _words(mark))
    return not words.isdisjoint(_OF_ENDING.split())


def _may_be_answers(marks: Collection[str]) -> bool:
    """Whether one or two values may be yes and no in words that we do not know, or with -1 for one of them."""
    if set(marks) <= {"-1", "0", "1"}:
        return True
    return all(_is_short(mark) and not any(map(str.isdigit, mark)) for mark in marks)


def _is_short(mark: str) -> bool:
    return len(mark.split()) <= _ANSWER_WORDS


def _numbers_the_rows(heading: str, cells: Sequence[str]) -> bool:
    """Whether this is an index, as pandas writes. In a table of two rows, it is a 0 and a 1."""
    counted = all(cell == str(row) for row, cell in enumerate(cells))
    return counted and heading.casefold() in ("", "unnamed: 0", "index", "id")


def _option(table: Table, column: int) -> str:
    """How to name a column in a command: by its heading or, if that will not do, by its number."""
    heading = table.header[column]
    if not heading or table.header.count(heading) > 1:
        return str(column + 1)
    return shlex.quote(heading)


def _unexplained(table: Table, column: int, chosen: int | None) -> InputError:
    option = _option(table, column)
    doubt = "its heading does not say that it marks the rows that end the episode"
    if chosen is not None:
        doubt = f"it is not the same as the column of ends, {table.header[chosen]!r}"
    finding = "holds yes or no"
    remedy = "If yes means that the episode ends,"
    if any(_answer(_plain(cell)) is None for cell in set(table.words(column))):
        finding = "may stand for yes or no"
        remedy = "If it marks ends, write true in those rows and false in the rest, and"
    return InputError(
        f"{table.path}, column {column + 1} ({table.header[column]}) {finding}, and {doubt}. "
        f"{remedy} pass --set terminated={option}. "
        f"If the column has no bearing on the model, pass --set ignore={option}."
    )
