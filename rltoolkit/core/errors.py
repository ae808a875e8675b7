"""What rltoolkit raises and warns."""

import difflib
from collections.abc import Iterable

# Keeps an error short.
_CHOICES_LISTED = 30


class InputError(ValueError):
    """Bad input. The message names the place, the value and the remedy."""


class DivergenceError(InputError):
    """An approximate method ran away from the answer with the settings it was given."""


class ToolkitWarning(UserWarning):
    """The result stands, but something about it needs the user's attention."""


class ConvergenceWarning(ToolkitWarning):
    """A solver stopped before it reached its tolerance."""


class DataWarning(ToolkitWarning):
    """The data cannot support all of the model that was fitted to it."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a misspelt name: it suggests the nearest choice, or else lists them."""
    names = list(choices)
    by_lower_case = {choice.lower(): choice for choice in names}
    close = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    if close:
        return InputError(f"Unknown {kind} {name!r}. Did you mean {by_lower_case[close[0]]!r}?")
    if not names:
        return InputError(f"Unknown {kind} {name!r}. There are none.")
    listed = ", ".join(names[:_CHOICES_LISTED])
    if len(names) > _CHOICES_LISTED:
        listed += ", ..."
    return InputError(f"Unknown {kind} {name!r}. Choose from: {listed}.")


def missing_extra(package: str, extra: str) -> InputError:
    return InputError(f'This needs {package}. In the rltoolkit folder, run: pip install ".[{extra}]"')
