"""Making one table of runs that came from several, so that each run counts once and unlike runs stay apart."""

import json
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rltoolkit.benchmark.reuse import fingerprints

# Runs under one label are of one thing only if they agree in these. Old runs lack some, and agree with anything there.
_OF_AN_ENV = ("env_options", "time_limit", "env_digest")
_OF_AN_AGENT = ("agent_options", "step_cap", "episodes", "defaults", "agent_digest")
_REFERENCES = ["random_return", "reference_return", "reference"]
_NAMES = {"step_cap": "steps", "defaults": "defaults", "env_digest": "variant", "agent_digest": "variant"}
_DIGEST_DIGITS = 6


def pooled(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The table, and a note of each change. A row's index is its place in the table that was given."""
    table = table.reset_index(drop=True).astype({"env": str, "agent": str})
    diverged = (table["status"] == "ok") & ~np.isfinite(final_returns(table))
    table["status"] = table["status"].mask(diverged, "failed")
    table["error"] = table["error"].astype(object).mask(diverged, "Its return is not a finite number.")
    notes = _tell_apart(table, _facts(table), "env", ["env"], _OF_AN_ENV)
    notes += _tell_apart(table, _facts(table), "agent", ["env", "agent"], _OF_AN_AGENT)
    notes += _share_references(table)
    _score_old_runs(table)
    ok_first = table.sort_values("status", key=lambda status: status != "ok", kind="stable")
    repeated = ok_first.duplicated(["env", "agent", "seed"])
    returns = ok_first.groupby(["env", "agent", "seed"], dropna=False)["mean_return"].transform("first")
    differing = ok_first[repeated & (ok_first["status"] == "ok") & (ok_first["mean_return"] != returns)]
    for (env, agent), runs in differing.groupby(["env", "agent"], sort=False):
        seeds = ", ".join(map(str, runs["seed"].unique()))
        notes.append(f"{agent} on {env} has different results for the same seed ({seeds}). Only the first counts.")
    return ok_first[~repeated].sort_index(), notes


def final_returns(table: pd.DataFrame) -> "pd.Series[float]":
    """Exact where a run has that, and else sampled."""
    return table["exact_return"].astype(float).fillna(table["mean_return"].astype(float))


def _facts(table: pd.DataFrame) -> pd.DataFrame:
    """What each run was of, in a form that can be compared."""
    facts = table.reindex(columns=["env", "agent", *_OF_AN_ENV, *_OF_AN_AGENT])
    for column in ("env_options", "agent_options"):
        facts[column] = facts[column].map({text: _in_order(text) for text in facts[column].dropna().unique()})
    # An agent may choose some settings for each seed. So only those of different versions are compared.
    settings = table.groupby(["env", "agent", "versions"], dropna=False)["settings"].transform("first")
    digests = {text: fingerprints.of_bytes(_in_order(text).encode()) for text in settings.dropna().unique()}
    facts["defaults"] = settings.map(digests)
    return facts


def _in_order(options: str) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", json.dumps(json.loads(options), sort_keys=True))


def _tell_apart(
    table: pd.DataFrame, facts: pd.DataFrame, label: str, within: list[str], columns: Sequence[str]
) -> list[str]:
    """Lengthen each label that stands for several things by what differs, trying the plainest columns first."""
    notes: dict[str, list[str]] = {}
    given = table[label].copy()
    for column in columns:
        clashing = facts.groupby(within)[column].transform("nunique") > 1
        for name in facts.loc[clashing, label].unique():
            rows = (facts[label] == name) & facts[column].notna()
            values = facts.loc[rows, column]
            suffixes = _described(column, values.unique().tolist())
            facts.loc[rows, label] = values.map({value: f"{name} [{words}]" for value, words in suffixes.items()})
    table[label] = facts[label]
    for before, after in dict.fromkeys(zip(given, table[label], strict=True)):
        notes.setdefault(before, []).append(after)
    return [
        f"{before} names runs with different settings or code, which are kept apart as: {'; '.join(after)}."
        for before, after in notes.items()
        if len(after) > 1
    ]


def _described(column: str, values: list[str | float]) -> dict[str | float, str]:
    """A few words for each value, that tell it from the others."""
    if column.endswith("options"):
        options = [json.loads(str(value)) for value in values]
        shared = [item for item in options[0].items() if all(item in other.items() for other in options)]
        words = [
            " ".join(f"{key}={item}" for key, item in each.items() if (key, item) not in shared) for each in options
        ]
        return {value: text or "default" for value, text in zip(values, words, strict=True)}
    name = _NAMES.get(column, column)
    return {
        value: f"{name} {value[:_DIGEST_DIGITS]}" if isinstance(value, str) else f"{name}={value:.0f}"
        for value in values
    }


def _share_references(table: pd.DataFrame) -> list[str]:
    """Score all of an environment's runs as its first scored run is, since two scales cannot be pooled."""
    first = table[table["score"].notna()].drop_duplicates("env").set_index("env")[_REFERENCES]
    shared = first.reindex(table["env"]).set_axis(table.index)
    ends = ["random_return", "reference_return"]
    same = np.asarray(np.isclose(table[ends].astype(float), shared[ends].astype(float), atol=0).all(axis=1))
    changed = (table["status"] == "ok") & shared["reference_return"].notna() & ~same
    if not changed.any():
        return []
    for column in _REFERENCES:
        table[column] = shared[column].where(changed, table[column])
    _rescore(table, changed)
    return [
        f"Some runs on {env} had other references, or none. All are now scored from {random:.6g} to {reference:.6g}."
        for env, random, reference in table.loc[changed, ["env", *ends]].drop_duplicates().to_numpy()
    ]


def _score_old_runs(table: pd.DataFrame) -> None:
    """Runs from before scores have no measure of random play, unless the agent `random` ran with them."""
    unmeasured = (table["status"] == "ok") & (table.groupby("env")["random_return"].transform("count") == 0)
    played = unmeasured & (table["agent"] == "random") & (table["env_steps"] == 0)
    random = final_returns(table).where(played).groupby(table["env"]).transform("mean")
    optimum = table.groupby("env")["optimal_return"].transform("first")
    reference = optimum.fillna(table.groupby("env")["threshold"].transform("first"))
    scored = unmeasured & (reference > random)
    kind = pd.Series("optimum", table.index).where(optimum.notna(), "threshold")
    for column, values in zip(_REFERENCES, (random, reference, kind), strict=True):
        table[column] = values.where(scored, table[column])
    _rescore(table, scored)


def _rescore(table: pd.DataFrame, rows: "pd.Series[bool]") -> None:
    scores = (final_returns(table) - table["random_return"]) / (table["reference_return"] - table["random_return"])
    table["score"] = scores.where(rows, table["score"])
