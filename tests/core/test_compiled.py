"""Kernels, and their cache."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from rltoolkit.core import compiled

CALLEE = "from rltoolkit.core.compiled import inlined\n@inlined\ndef base():\n    return {}\n"
CALLER = """
from callee import base
from rltoolkit.core.compiled import kernel
@kernel
def more():
    return base() + 1
"""


def test_a_change_in_another_file_compiles_a_kernel_anew():
    def answer_and_cache_hits():
        code = "from caller import more; print(more(), len(more.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", code], text=True).split()

    Path("caller.py").write_text(CALLER)
    Path("callee.py").write_text(CALLEE.format(1))
    assert answer_and_cache_hits() == ["2", "0"]
    assert answer_and_cache_hits() == ["2", "1"]
    Path("callee.py").write_text(CALLEE.format(5))
    assert answer_and_cache_hits() == ["6", "0"]


@compiled.with_methods
class Square(NamedTuple):
    side: float

    def area(self):
        return self.side**2


class Field(NamedTuple):
    area: float


def test_kernels_call_methods_which_hide_no_other_tuples_field():
    assert compiled.kernel(lambda square, field: square.area() + field.area)(Square(3.0), Field(1.0)) == 10
