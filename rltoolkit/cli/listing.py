"""rltoolkit list"""

from rltoolkit.cli import common


def listing(as_json: common.Json = False) -> None:
    """List the built-in environments and agents."""
    from rltoolkit.agents.catalog import KINDS
    from rltoolkit.envs.loading import BUILT_IN

    with common.answering(as_json) as answer:
        answer["environments"] = BUILT_IN
        answer["agents"] = {
            name: {"access": kind.access, "steps": kind.steps, "summary": kind.summary} for name, kind in KINDS.items()
        }
        if as_json:
            return
        common.print_table(["Environment", ""], BUILT_IN.items(), text_columns=2)
        print("Any Gymnasium id works too, and so do your own files: see rltoolkit new --help.\n")
        rows = [(name, kind.access, _budget(kind.steps), kind.summary) for name, kind in KINDS.items()]
        common.print_table(["Agent", "Is given", "Steps", ""], rows, text_columns=4)


def _budget(steps: int) -> str:
    return f"{steps:,}" if steps else ""
