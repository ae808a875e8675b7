"""Which files came with Python, with rltoolkit or with an installed distribution."""

import csv
import functools
import importlib.metadata
import os
import site
import sys
import sysconfig
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
_STANDARD = Path(sysconfig.get_path("stdlib"))
_STANDARD_EXTENSIONS = sysconfig.get_config_var("DESTSHARED") or Path(sys.base_prefix, "DLLs")
_LIBRARY_FOLDERS = [PACKAGE, _STANDARD, *map(Path, site.getsitepackages()), Path(site.getusersitepackages())]


def is_library(path: Path) -> bool:
    """Whether a source file is a library's, and so not one to show the user as their own."""
    return any(map(path.is_relative_to, _LIBRARY_FOLDERS)) or distribution_of(path) is not None


def is_standard(path: Path) -> bool:
    """Whether a file is part of Python's standard library."""
    if path.is_relative_to(_STANDARD_EXTENSIONS):
        return True
    if _STANDARD not in path.parents:
        return False
    return path.relative_to(_STANDARD).parts[0].removesuffix(".py") in sys.stdlib_module_names


def distribution_of(path: Path) -> str | None:
    """The distribution that lists this file as one that it installed."""
    for folder in filter(None, sys.path):
        if path.is_relative_to(folder):
            owner = _owners(folder).get(path.relative_to(folder).as_posix())
            if owner is not None:
                return owner
    return None


@functools.cache
def _owners(folder: str) -> dict[str, str]:
    """The distribution of each file in a folder of the import path, by its relative name."""
    owners: dict[str, str] = {}
    for distribution in importlib.metadata.distributions(path=[os.fspath(folder)]):
        # `Distribution.files` gives the same, but takes seconds where PyTorch is installed.
        rows = csv.reader((distribution.read_text("RECORD") or "").splitlines())
        owners |= dict.fromkeys((row[0] for row in rows if row), distribution.name)
    return owners
