"""rltoolkit list"""

from rltoolkit.cli import common


def listing(as_json: common.Json = False) -> None:
    """List the built-in environments and agents."""
    from rltoolkit.agents.catalog import KINDS
    from rltoolkit.envs.loading import BUILT_IN

    with common.answering(as_json) as answer:
        answer.update(
            environments=BUILT_IN,
            agents={
                name: {"access": kind.access, "steps": kind.steps, "summary": kind.summary}
                for name, kind in KINDS.items()
            },
        )
        if not as_json:
            common.print_table([("Environment", ""), *BUILT_IN.items()], left=2)
            print("Any Gymnasium id works too, and so do your own files: see rltoolkit new --help.\n")
            rows = (
                (name, kind.access, f"{kind.steps:,}" * bool(kind.steps), kind.summary) for name, kind in KINDS.items()
            )
            common.print_table([("Agent", "Is given", "Steps", ""), *rows], left=4)
