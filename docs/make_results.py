"""Print the suites' tables in results.md, and draw the README's figure, from finished benchmarks.

python docs/make_results.py runs/tabular runs/model-based
"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib import pyplot

import rltoolkit as rl

ALL = "(all)"


def print_table(header, rows):
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(cells) + " |")
    print()


def with_interval(row, column):
    return f"{row[column]:.3f} [{row[f'{column}_low']:.3f}, {row[f'{column}_high']:.3f}]"


def tabular(folder):
    summary = pd.read_csv(folder / "summary.csv")
    envs = [env for env in summary["env"].unique() if env != ALL]
    scores = summary.pivot(index="agent", columns="env", values="score_iqm")
    overall = summary[summary["env"] == ALL].sort_values("score_iqm", ascending=False)
    rows = [
        [f"`{row.agent}`", *(f"{scores.at[row.agent, env]:.2f}" for env in envs), with_interval(row, "score_iqm")]
        for _, row in overall.iterrows()
    ]
    print_table(["Agent", *envs, "All, with its 95% interval"], rows)


def model_based(folder):
    results = rl.read_results(folder)
    summary = pd.read_csv(folder / "summary.csv").set_index(["env", "agent"])
    rows = []
    for (env, agent), runs in results.groupby(["env", "agent"], sort=False):
        passed = runs.dropna(subset="steps_to_threshold")
        first = ["", ""]
        if len(passed):
            first = [f"{passed['steps_to_threshold'].median():,.0f}", f"{passed['seconds_to_threshold'].median():.2f}"]
        whole = [f"{runs['env_steps'].median():,.0f}", f"{runs['train_seconds'].median():.1f}"]
        final = f"{summary.at[(env, agent), 'return_iqm']:,.0f}"
        rows.append([env, agent, final, *whole, f"{len(passed)} of {len(runs)}", *first])
    header = [
        "Task",
        "Agent",
        "Final return",
        "Steps",
        "Seconds",
        "Runs that passed",
        "Steps to pass",
        "Seconds to pass",
    ]
    print_table(header, rows)

    figure, (steps, seconds) = pyplot.subplots(1, 2, figsize=(10, 3.6), sharey=True, layout="constrained")
    rl.plots.learning_curves(results, steps, x="steps")
    rl.plots.learning_curves(results, seconds, x="seconds")
    seconds.label_outer()
    steps.get_legend().remove()
    figure.savefig(Path(__file__).parent / "pictures" / "model-based.png", dpi=100)


tabular(Path(sys.argv[1]))
model_based(Path(sys.argv[2]))
