"""What `rltoolkit fit` found, as text, files and JSON."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rltoolkit import Controller, IdentifiedSimulator, LinearSimulator, TrackingController, Transitions
from rltoolkit.cli import common
from rltoolkit.core.arrays import Floats
from rltoolkit.files import output

_PLOT_DPI = 110
# Larger matrices are left to the JSON.
_MOST_COORDINATES_PRINTED = 8
_ERRORS = ("free_run", "one_step", "one_step_baseline", "multi_step", "multi_step_baseline", "horizon")


@dataclass(frozen=True)
class Fitted:
    data: Transitions
    model: IdentifiedSimulator
    controller: Controller | None

    def print(self) -> None:
        report = self.model.report
        print(report.title)
        header, *rows = report.rows()
        common.print_table(header, rows)
        print(f"\n{report.residuals}\n{report.verdict}\n")
        self._print_model()
        if isinstance(self.controller, TrackingController):
            self._print_controller(self.controller)
        for words in report.warnings:
            common.tell(f"Warning: {words}")

    def write(self, model_path: Path | None, plot_path: Path | None, controller_path: Path | None) -> None:
        if model_path:
            self.model.save(model_path, overwrite=True)
        if controller_path:
            assert self.controller is not None
            output.write_text(controller_path, self.controller.to_json())
        if plot_path:
            from rltoolkit.viewer import plots

            with output.replacing(plot_path) as scratch:
                plots.free_run(self.model).savefig(scratch, dpi=_PLOT_DPI)
        written = [str(path) for path in (model_path, plot_path, controller_path) if path]
        if written:
            print(f"\nWrote {', '.join(written)}")
        else:
            print("\nTo keep it: --out model.rlt, --plot fit.png, --controller controller.json")

    def as_json(self) -> dict[str, object]:
        """The matrices of a nonlinear model are those of its secant across the range of the log."""
        model = self.model
        report = model.report
        A, B, offset = model.linear_form()
        return {
            "verdict": report.verdict,
            "fit": {"free_run": report.free_run_fit, "multi_step": report.multi_step_fit},
            "errors": {name: getattr(report, name) for name in _ERRORS},
            "residual_structure": report.structure,
            "warnings": report.warnings,
            "method": model.method,
            "readings": report.names,
            "states": model.names,
            "actions": model.input_names,
            "transitions": self._transitions,
            "sample_time": model.sample_time,
            "order": model.order,
            "delay": model.delay,
            "delays": model.delays,
            "nonlinear": not isinstance(model, LinearSimulator),
            "A": A,
            "B": B,
            "offset": offset,
            "noise_covariance": model.noise_covariance,
            "controller": self.controller and self.controller.describe(),
        }

    @property
    def _transitions(self) -> int:
        """Those whose action is known."""
        return int((self.data.ages >= self.model.delay).sum())

    def _print_model(self) -> None:
        model = self.model
        runs = common.counted(len(self.data.as_series().edges) - 1, "run")
        spacing = f", {model.sample_time:.4g} apart" if model.sample_time else ""
        print(f"Model: {model.method}; from {len(self.data):,} transitions{spacing} in {runs}")
        if not isinstance(model, LinearSimulator) or model.dimension > _MOST_COORDINATES_PRINTED:
            return
        names = model.names or ()
        print("next state = A state + B action + offset + noise")
        _print_matrix("A", names, names, model.A)
        _print_matrix("B", model.input_names, names, model.B)
        deviations = np.sqrt(np.diag(model.noise_covariance))
        _print_matrix("", ["offset", "noise deviation"], names, np.column_stack([model.offset, deviations]))

    def _print_controller(self, law: TrackingController) -> None:
        held = ", ".join(f"{name} at {value:.6g}" for name, value in zip(law.controlled, law.setpoint, strict=True))
        print(f"\nController: {law.method}")
        if not law.can_hold:
            print(f"It cannot hold {held}: that takes an action beyond its limits. Give another --target or --limits.")
        else:
            print(f"It holds {held}.")
        _print_matrix("", ["hold", "low", "high"], law.action_names, np.column_stack([law.hold, law.low, law.high]))
        assert law.margins is not None
        labels = ["the model", *(f"check {number + 1}" for number in range(len(law.checks)))]
        rows = [
            [
                label,
                f"{margins.lower_gain:.2g} to {_limit(margins.gain)}",
                _limit(margins.phase),
                f"{margins.peak_sensitivity:.2f}",
            ]
            for label, margins in zip(labels, [law.margins, *law.checks], strict=True)
        ]
        print("\nIt passed its check, in closed loop on the model and on others fitted to parts of the log:")
        common.print_table(["", "gain margin (times)", "phase margin (degrees)", "peak sensitivity"], rows)
        if len(np.unique(self.data.actions)) == 2 and not self.model.report.is_step_test:
            common.tell(
                "Note: the log's action took only two values. If it is a relay, use the controller's as a duty cycle."
            )


def _limit(margin: float) -> str:
    return f"{margin:.3g}" if math.isfinite(margin) else "no limit"


def _print_matrix(title: str, column_names: Sequence[str], row_names: Sequence[str], matrix: Floats) -> None:
    rows = [[name, *(f"{value:.6g}" for value in row)] for name, row in zip(row_names, matrix, strict=True)]
    print()
    common.print_table([title, *column_names], rows)
