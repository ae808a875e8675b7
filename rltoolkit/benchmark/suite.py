"""What to compare: environments, agents, parameter grids, seeds and budgets."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from rltoolkit import checks
from rltoolkit.errors import InputError
from rltoolkit.files import text

MAX_RUNS = 100_000
Count = Annotated[int, Field(ge=0)]


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
    synonyms: ClassVar[dict[str, str]] = {"env": "envs", "agent": "agents", "set": "options", "params": "options"}

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {"name": given}
        table = {cls.synonyms.get(key, key): value for key, value in text.lower_keys(given, "The suite").items()}
        if len(table) < len(given):
            raise InputError(f"Two of the keys {', '.join(given)} mean the same. Keep one.")
        checks.among("key", table, list(cls.model_fields))
        return table

    @field_validator("steps", "envs", "agents", mode="before", check_fields=False)
    @classmethod
    def _listed(cls, given: Any) -> Any:
        return given if given is None or isinstance(given, list | tuple) else [given]


class _Entry(_Settings):
    """`name` with `options`, once for each combination of the lists in `grid`. `steps` is one budget or several."""

    name: Any
    label: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    steps: Annotated[list[Count], Field(min_length=1)] | None = None

    def variants(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """The label and options of each combination."""
        name = self.name
        plain = (
            str(name)
            if isinstance(name, str | Path)
            else getattr(name, "__name__", None) or getattr(getattr(name, "spec", None), "id", type(name).__name__)
        )
        for values in itertools.product(*self.grid.values()):
            varied = dict(zip(self.grid, values, strict=True))
            shown = varied if self.label else self.options | varied
            yield (
                " ".join([self.label or plain, *(f"{key}={_brief(value)}" for key, value in shown.items())]),
                self.options | varied,
            )


class EnvEntry(_Entry):
    """`threshold` is the return that counts as solved. By default it is the environment's own."""

    threshold: float | None = None


class AgentEntry(_Entry):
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
    """

    envs: Annotated[list[EnvEntry], Field(min_length=1)]
    agents: Annotated[list[AgentEntry], Field(min_length=1)]
    seeds: Annotated[list[Count], Field(min_length=1)] = [0, 1, 2, 3, 4]
    steps: Annotated[list[Count], Field(min_length=1)] | None = None
    episodes: Annotated[int, Field(ge=1)] = 100
    curve_episodes: Annotated[int, Field(ge=1)] = 10
    timeout: Annotated[float, Field(gt=0)] | None = None
    title: str = "Benchmark"
    folder: Path = Path()

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            first = error.errors()[0]
            place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
            cause = (
                str(first["ctx"]["error"])
                if first["type"] == "value_error"
                else f"{first['msg']}" + f", not {first['input']!r}" * (first["type"] != "missing")
            )
            raise InputError(f"{place}: {cause}" if place else cause) from None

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

    @field_validator("seeds", mode="before")
    @classmethod
    def _counted(cls, given: Any) -> Any:
        if isinstance(given, list | tuple | range):
            return list(dict.fromkeys(given[: MAX_RUNS + 1]))
        return list(range(min(checks.whole("seeds", given), MAX_RUNS + 1)))


def _brief(value: Any) -> str:
    words = " ".join(str(getattr(value, "__name__", value)).split())
    return words if len(words) <= 40 else f"{words[:37]}..."
