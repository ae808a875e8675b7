from .errors import ConvergenceWarning as ConvergenceWarning
from .errors import DataWarning as DataWarning
from .errors import DivergenceError as DivergenceError
from .errors import InputError as InputError
from .finite import problems as problems
from .finite.average import AverageSolution as AverageSolution
from .finite.average import solve_average as solve_average
from .finite.comparison import Comparison as Comparison
from .finite.comparison import compare as compare
from .finite.model import MDP as MDP
from .finite.solution import Solution as Solution
from .finite.solvers import policy_value as policy_value
from .finite.solvers import solve as solve
from .finite.textbook import policy_iteration as policy_iteration
from .finite.textbook import policy_iteration_steps as policy_iteration_steps
from .finite.textbook import value_iteration as value_iteration
from .finite.textbook import value_iteration_steps as value_iteration_steps

__version__: str
