"""An agent by name: a line of the table, or a plug-in."""

import importlib.util
import pkgutil
from dataclasses import dataclass

from rltoolkit.agents.declaring import Options, Trainer
from rltoolkit.core import checks
from rltoolkit.core.errors import InputError, missing_extra
from rltoolkit.envs import conversion, wrappers
from rltoolkit.envs.wrappers import Env


@dataclass(frozen=True)
class Kind:
    """What can be said of an agent without importing it.

    Attributes:
        access: What it is given: the "model", the "simulator" or "samples".
        steps: Its default cap on steps of the environment.
        source: Its `Trainer` or, for one of ours, where that is, as "module:name" within `rltoolkit.agents`.
    """

    name: str
    access: str
    steps: int
    source: str | Trainer
    summary: str

    @property
    def built_in(self) -> bool:
        return isinstance(self.source, str)

    def trainer(self, options: Options | None = None) -> Trainer:
        """What the agent's own file declares, as it is with these options."""
        declared: Trainer
        if isinstance(self.source, Trainer):
            declared = self.source
        else:
            declared = pkgutil.resolve_name(f"rltoolkit.agents.{self.source}")
        if declared.adapt is None:
            return declared
        return declared.adapt(options or {})

    def default_steps(self, env: Env, options: Options | None = None) -> int:
        """Its cap there when none is given: the budget of its tuned settings, or else `steps`."""
        tuned_steps = self.trainer(options).tuned_steps
        if tuned_steps is None:
            return self.steps
        return tuned_steps(env) or self.steps

    def fits(self, env: Env) -> bool:
        """Whether it can learn there with its default options, to judge by the spaces."""
        return self.trainer().misfit(env) is None

    def is_installed(self) -> bool:
        extra = self.trainer().extra
        return extra is None or importlib.util.find_spec(extra.modules[0]) is not None

    def check(self, env: Env, options: Options) -> None:
        """Refuse an environment that does not fit, or an option that the agent does not have or cannot use."""
        declared = self.trainer(options)
        reason = declared.misfit(env)
        if reason:
            others = ", ".join(sure_to_fit(env)) or "random"
            raise InputError(f"{self.name} does not fit {wrappers.name_of(env)}: {reason}. Try {others}.")
        if declared.extra is not None and not self.is_installed():
            raise missing_extra(declared.extra.title, declared.extra.name)
        if not options:
            return
        names = declared.option_names()
        if names is not None:
            checks.among(f"option of {self.name}", options, names)
        if declared.check_options is not None:
            declared.check_options(env, options)


def sure_to_fit(env: Env) -> list[str]:
    """The agents that are sure to fit, since they take steps or the table. A simulator may yet be refused."""
    from rltoolkit.agents.catalog.table import KINDS

    sure = [kind for kind in KINDS.values() if kind.steps or (kind.access == "model" and conversion.has_table(env))]
    return [kind.name for kind in sure if kind.fits(env) and kind.is_installed()]
