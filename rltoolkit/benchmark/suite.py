"""What to compare: environments, agents, parameter grids, seeds and budgets."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from rltoolkit.core import checks
from rltoolkit.core.errors import InputError
from rltoolkit.files import text

MAX_RUNS = 100_000
# A longer value is cut short in a label.
_LONGEST_VALUE = 40

# Keywords for an environment or agent, which checks them itself.
Options = dict[str, Any]
Count = Annotated[int, Field(ge=0)]


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
    synonyms: ClassVar[dict[str, str]] = {"env": "envs", "agent": "agents", "set": "options", "params": "options"}

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: object) -> object:
        if not isinstance(given, dict):
            return {"name": given}
        table = {cls.synonyms.get(key, key): value for key, value in text.lower_keys(given, "The suite").items()}
        if len(table) < len(given):
            raise InputError(f"Two of the keys {', '.join(given)} mean the same. Keep one.")
        checks.among("key", table, list(cls.model_fields))
        return table

    @field_validator("steps", "envs", "agents", "reads", mode="before", check_fields=False)
    @classmethod
    def _listed(cls, given: object) -> object:
        return given if given is None or isinstance(given, list | tuple) else [given]


class Entry(_Settings):
    """`name` with `options`, once for each combination of the lists in `grid`.

    Attributes:
        steps: One budget or several.
        reads: All the files and folders that it reads out of Python's sight, as through another process.
    """

    name: object
    label: str | None = None
    options: Options = Field(default_factory=dict)
    grid: dict[str, Annotated[list[object], Field(min_length=1)]] = Field(default_factory=dict)
    steps: Annotated[list[Count], Field(min_length=1)] | None = None
    reads: list[Path] | None = None

    def variants(self) -> Iterator[tuple[str, Options]]:
        """The label and options of each combination."""
        title = self.label or _title(self.name)
        for values in itertools.product(*self.grid.values()):
            varied = dict(zip(self.grid, values, strict=True))
            options = self.options | varied
            shown = varied if self.label else options
            settings = [f"{key}={_brief(value)}" for key, value in shown.items()]
            yield " ".join([title, *settings]), options


class EnvEntry(Entry):
    """An environment, and the returns that its runs are judged by. A cost is a negative return.

    Attributes:
        threshold: What counts as solved. By default it is the environment's own.
        reference: What scores 1. By default it is the optimum, or else the threshold.
        random: What scores 0. By default it is that of random play.
    """

    synonyms: ClassVar[dict[str, str]] = Entry.synonyms | {"reference_return": "reference", "random_return": "random"}

    threshold: float | None = None
    reference: float | None = None
    random: float | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.reference is not None and self.random is not None and self.reference <= self.random:
            raise InputError(
                f"reference ({self.reference:g}) must be above random ({self.random:g}). Both are returns, so give a "
                "cost as a negative number."
            )
        return self


class AgentEntry(Entry):
    """`envs` limits the agent to the environments with these names or labels."""

    envs: list[str] | None = None


class Suite(_Settings):
    """Every agent in every environment, for each seed.

    Attributes:
        envs, agents: Names, files or objects; or tables with `name`, `label`, `options`, `grid` and `steps`.
        seeds: How many, counting from 0; or the seeds themselves.
        steps: The cap on environment steps, where neither the agent nor the environment sets one.
        episodes: Evaluation episodes for the final agent, and `curve_episodes` for each point of its curve.
        timeout: Seconds after which a run is stopped and recorded as failed.
        keep_agents: Whether each run saves its agent in the folder.
    """

    envs: Annotated[list[EnvEntry], Field(min_length=1)]
    agents: Annotated[list[AgentEntry], Field(min_length=1)]
    seeds: Annotated[list[Count], Field(min_length=1)] = [0, 1, 2, 3, 4]
    steps: Annotated[list[Count], Field(min_length=1)] | None = None
    episodes: Annotated[int, Field(ge=1)] = 100
    curve_episodes: Annotated[int, Field(ge=1)] = 10
    timeout: Annotated[float, Field(gt=0)] | None = None
    keep_agents: bool = True
    title: str = "Benchmark"
    folder: Path = Path()

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise InputError(_explained(error)) from None

    @classmethod
    def read(cls, path: str | Path, **changes: Any) -> Self:
        """From a TOML file, whose own file names count from its folder."""
        settings = {cls.synonyms.get(key, key): value for key, value in text.read_toml(path).items()}
        try:
            suite = cls(**{"title": Path(path).stem} | settings | {"folder": Path(path).parent} | changes)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        if "steps" not in changes:
            return suite
        # A budget given now overrides the file's, wherever that sets one.
        entries = {
            name: [entry.model_copy(update={"steps": None}) for entry in getattr(suite, name)]
            for name in ("envs", "agents")
            if name not in changes
        }
        return suite.model_copy(update=entries)

    @property
    def size(self) -> int:
        """Its runs, if every agent has one budget in every environment."""
        return _variant_count(self.envs) * _variant_count(self.agents) * len(self.seeds)

    def check_size(self) -> None:
        if self.size > MAX_RUNS:
            raise InputError(f"The suite has more than {MAX_RUNS:,} runs, which is the limit. Split it.")

    @field_validator("seeds", mode="before")
    @classmethod
    def _counted(cls, given: object) -> object:
        if isinstance(given, list | tuple | range):
            return list(dict.fromkeys(given[: MAX_RUNS + 1]))
        return list(range(min(checks.whole("seeds", given), MAX_RUNS + 1)))


def _variant_count(entries: Sequence[Entry]) -> int:
    return sum(math.prod(map(len, entry.grid.values())) for entry in entries)


def _explained(error: ValidationError) -> str:
    """The first fault and its place, with entries counted from 1."""
    first = error.errors()[0]
    if first["type"] == "value_error":
        cause = str(first["ctx"]["error"])
    elif first["type"] == "missing":
        cause = first["msg"]
    else:
        cause = f"{first['msg']}, not {first['input']!r}"
    place = " ".join(str(part + 1) if isinstance(part, int) else part for part in first["loc"])
    return f"{place}: {cause}" if place else cause


def _title(name: object) -> str:
    """What to call a name, a file, a function, an environment or a model."""
    if isinstance(name, str | Path):
        return str(name)
    spec = getattr(name, "spec", None)
    return str(getattr(name, "__name__", None) or getattr(spec, "id", type(name).__name__))


def _brief(value: object) -> str:
    words = " ".join(str(getattr(value, "__name__", value)).split())
    if len(words) <= _LONGEST_VALUE:
        return words
    return words[: _LONGEST_VALUE - len("...")] + "..."
