"""What an agent's own file says of it: how it trains, what it needs of an environment, and its options.

    @trainer(needs.countable_observations, needs.listable_actions)
    def train(env: LiveEnv, seed: int, *, epsilon: float = 0.1) -> Iterator[Progress]: ...

The function yields the agent so far as often as it likes, and its keywords are the agent's options.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from rltoolkit.agents.needs import Need
from rltoolkit.agents.trained.base import Progress
from rltoolkit.core import checks
from rltoolkit.envs.wrappers import Env

Train: TypeAlias = Callable[..., Iterator[Progress]]
Options: TypeAlias = Mapping[str, object]


@dataclass(frozen=True)
class Extra:
    """An optional part of the installation, as in `pip install ".[name]"`.

    Attributes:
        title: What a message calls it.
        modules: What training imports, which a benchmark loads before it starts timing. The first shows it is there.
        distributions: Those whose versions a result depends on.
    """

    name: str
    title: str
    modules: tuple[str, ...]
    distributions: tuple[str, ...]


@dataclass(frozen=True)
class Trainer:
    """`train(env, seed, **options)`, and what must be known before it runs. Most agents set only the first two.

    Attributes:
        list_options: Gives the names of its options, or None if it takes any. By default they are `train`'s keywords.
        access: What it is given, where that is not what the table says.
        is_tuned: For an agent with settings tuned on some problems: whether an environment is one of those.
        tuned_steps: For such an agent: the budget that goes with its settings in an environment, if there is one.
        check_options: Refuses options whose values will not do in an environment.
        records_settings: Its agents come with all their `settings`. Any other's are the options that it was given.
        train_at_once: For an agent whose reports are dear: `train`, for a caller that wants only the last.
        adapt: For an agent whose options change any of the above: gives the trainer as it is with those options.
        list_defaults: Gives its options' defaults, where those are not in `train`'s own signature.
    """

    train: Train
    needs: tuple[Need, ...] = ()
    list_options: Callable[[], list[str] | None] | None = None
    access: str | None = None
    extra: Extra | None = None
    is_tuned: Callable[[Env], bool] | None = None
    tuned_steps: Callable[[Env], int | None] | None = None
    check_options: Callable[[Env, Options], None] | None = None
    records_settings: bool = False
    train_at_once: Train | None = None
    adapt: Callable[[Options], "Trainer"] | None = None
    list_defaults: Callable[[], dict[str, object]] | None = None

    def option_names(self) -> list[str] | None:
        if self.list_options is not None:
            return self.list_options()
        if checks.takes_anything(self.train):
            return None
        _env, _seed, *names = checks.keywords_of(self.train)
        return names

    def defaults(self) -> dict[str, object]:
        if self.list_defaults is not None:
            return self.list_defaults()
        return checks.defaults_of(self.train)

    def misfit(self, env: Env) -> str | None:
        """Why it cannot learn in this environment, or None if it can."""
        reasons = (need(env) for need in self.needs)
        return next(filter(None, reasons), None)


def trainer(*needs: Need, options: Callable[..., object] | None = None) -> Callable[[Train], Trainer]:
    """Declare a trainer. If it takes `**options`, `options` is the class or function whose keywords those are."""

    def declare(train: Train) -> Trainer:
        if options is None:
            return Trainer(train, needs)
        return Trainer(
            train, needs, lambda: checks.keywords_of(options), list_defaults=lambda: checks.defaults_of(options)
        )

    return declare
