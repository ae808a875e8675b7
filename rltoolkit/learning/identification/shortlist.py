"""The few candidates that are worth a trial on held-out rows.

Trials are dear, so orders, delays and terms are first narrowed down by Schwarz's criterion on all the rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from rltoolkit.learning.identification import arx, stepwise, terms
from rltoolkit.learning.identification.candidates import FIRM, FOR_TERMS, LOOSE, Candidate, free_runs
from rltoolkit.learning.identification.orders import Comparison, Structure
from rltoolkit.learning.identification.output_error import Refined, best_free_runs
from rltoolkit.learning.identification.rows import Rows
from rltoolkit.learning.identification.scope import MOST_ORDER, Scope

# The lowest order gets a trial if its error in a step is within this factor and this many deviations of the best.
_NEARLY_AS_GOOD = 1.1
_SMALL_ERROR = 0.005
# Least squares that asks for this order is making up for noise.
_HIGH_ORDER = 6
# The orders at which nonlinear terms are chosen for one step ahead, on at most this many rows and columns.
_NONLINEAR_ORDERS = (1, 2, 4)
_MOST_STEPS = 6000
_MOST_COLUMNS = 600
# Terms earn a trial by this fall in log squared error: of a step, of a step at the lowest order, or of the free run.
_ONE_STEP_FALL = 0.15
_LOWEST_ORDER_FALL = 1.0
_FREE_RUN_FALL = 0.3
# An action's effect is proven if twice the log of the odds for it is this much.
_EVIDENCE = 6
# It must also move of its own accord: this share of its surprises must not be explained by the readings.
_LEAST_OWN_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Shortlist:
    rows: Rows
    scope: Scope

    def linear(self) -> Iterator[Candidate]:
        """The first is the plain ARX model, which the others have to beat."""
        plain = self._best(self._undelayed)
        lagging = self._best(self._delayed)
        lowest = self._delayed.best_of_order(self.scope.orders[0])
        # Where a second lag adds nothing, the readings are the whole state, and least squares is already the best fit.
        is_whole_state = lagging.order == 1 and len(self.scope.orders) > 1
        structures = [plain, lagging]
        if is_whole_state and max(lagging.delays) < MOST_ORDER:
            structures.reverse()
        if self._delayed.error(lowest) < _NEARLY_AS_GOOD * self._delayed.error(lagging) + _SMALL_ERROR:
            structures.append(lowest)
        for structure in dict.fromkeys(structures):
            yield Candidate(*structure)
        if is_whole_state or not self._refined:
            return
        equation = self._refined[0].equation
        yield Candidate(equation.order, equation.delays, anchor=LOOSE, start=equation)

    def high_order(self) -> Iterator[Candidate]:
        """For where the low orders have failed, as they may when a system is sampled very fast through noise."""
        structure = self._best(self._delayed)
        if structure.order >= _HIGH_ORDER and self.scope.can_refine(structure.order):
            yield Candidate(*structure, anchor=FIRM)

    def nonlinear(self) -> Iterator[Candidate]:
        yield from self._with_terms_for_one_step()
        # What a linear model cannot fit also misleads it about the order, so a few are compared.
        with_terms = [found for refined in self._refined if (found := self._with_terms_for_free_run(refined))]
        if with_terms:
            yield min(with_terms, key=lambda found: found[0])[1]

    def shows_effect(self, action: int) -> bool:
        """An action that only answers the readings shows the inverse of its controller, and not the device."""
        matters = max(self._undelayed.evidence(action), self._delayed.evidence(action)) > _EVIDENCE
        return matters and self._undelayed.own_share(action) > _LEAST_OWN_SHARE

    def _with_terms_for_one_step(self) -> Iterator[Candidate]:
        """This works even where no linear model can follow the log."""
        delays = self._best(self._delayed).delays
        variables = self.rows.variables(delays)
        dictionary = terms.dictionary(variables, self.scope.angles)
        width = variables.shape[1] + len(dictionary.products)
        orders = [order for order in self.scope.among(_NONLINEAR_ORDERS) if order * width <= _MOST_COLUMNS]
        if not orders:
            return
        steps = arx.usable(self.rows, orders[-1], max(delays))
        by_order = stepwise.for_one_step(self.rows, orders, delays, dictionary, steps[:: 1 + len(steps) // _MOST_STEPS])
        # With little noise a high order always fits a step best, and yet may not run stably. So try the lowest too.
        least_falls = {orders[0]: _LOWEST_ORDER_FALL, next(iter(by_order)): _ONE_STEP_FALL}
        for order, least_fall in least_falls.items():
            chosen = by_order[order]
            if chosen.fall > least_fall:
                yield Candidate(order, delays, dictionary.only(chosen.terms))

    def _with_terms_for_free_run(self, refined: Refined) -> tuple[float, Candidate] | None:
        """With the criterion that it promises. This shows a slow bend that noise hides in a single step."""
        linear = refined.equation
        dictionary = terms.dictionary(self.rows.variables(linear.delays), self.scope.angles)
        widened = linear.with_terms(dictionary)
        if len(widened.parameters) > _MOST_COLUMNS:
            return None
        segments = free_runs(widened, self.rows, self.rows.runs)
        chosen = stepwise.for_free_run(linear, self.rows, segments, dictionary, refined.samples)
        if chosen.fall < _FREE_RUN_FALL or not self.scope.can_refine(linear.order, len(chosen.terms)):
            return None
        start = linear.with_terms(dictionary.only(chosen.terms))
        return refined.criterion - chosen.fall + chosen.price, Candidate(
            linear.order, linear.delays, start.terms, FOR_TERMS, start
        )

    def _best(self, comparison: Comparison) -> Structure:
        if len(self.scope.orders) == 1:
            return comparison.best_of_order(self.scope.orders[0])
        return comparison.best

    @cached_property
    def _undelayed(self) -> Comparison:
        """Apart from the other, because it loses fewer rows at the start of each run."""
        return Comparison(self.rows, self.scope.orders[-1], self.scope.least_delays, 0)

    @cached_property
    def _delayed(self) -> Comparison:
        return replace(self._undelayed, extra_delay=self.scope.extra_delay)

    @cached_property
    def _refined(self) -> list[Refined]:
        starts = {self._best(comparison).delays for comparison in (self._undelayed, self._delayed)}
        return best_free_runs(self.rows, self.scope, starts)
