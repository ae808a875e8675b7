"""What `rltoolkit fit` found, as text, files and JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rltoolkit import Controller, FitReport, LinearSimulator, Transitions
from rltoolkit.cli import common
from rltoolkit.core.arrays import Floats
from rltoolkit.files import output

_PLOT_DPI = 110


@dataclass(frozen=True)
class Fitted:
    data: Transitions
    simulator: LinearSimulator
    report: FitReport
    controller: Controller | None

    def print(self) -> None:
        self._print_model()
        print(f"\n{self.report.title}")
        header, *rows = self.report.rows()
        common.print_table(header, rows)
        if self.controller is not None:
            self._print_controller(self.controller)
        for words in self.report.warnings:
            common.tell(f"Warning: {words}")

    def write(self, simulator_path: Path | None, plot_path: Path | None, controller_path: Path | None) -> None:
        if simulator_path:
            self.simulator.save(simulator_path, overwrite=True)
        if controller_path:
            assert self.controller is not None
            output.write_text(controller_path, self.controller.to_json())
        if plot_path:
            from rltoolkit.viewer import plots

            with output.replacing(plot_path) as scratch:
                plots.predictions(self.data, self.report).savefig(scratch, dpi=_PLOT_DPI)
        written = [str(path) for path in (simulator_path, plot_path, controller_path) if path]
        if written:
            print(f"\nWrote {', '.join(written)}")
        else:
            print("\nTo keep it: --out model.rlt, --plot fit.png, --controller lqr.json")

    def as_json(self) -> dict[str, object]:
        errors = ("one_step", "one_step_baseline", "multi_step", "multi_step_baseline", "horizon")
        return {
            "states": self.data.names,
            "actions": self.simulator.input_names,
            "transitions": len(self.data),
            "delay": self.data.delay,
            "warnings": self.report.warnings,
            **{name: getattr(self.simulator, name) for name in ("A", "B", "offset", "noise_covariance")},
            "errors": {name: getattr(self.report, name) for name in errors},
            "controller": self.controller and self.controller.describe(),
        }

    def _print_model(self) -> None:
        data = self.data
        simulator = self.simulator
        summary = f"{len(data):,} transitions in {common.counted(int(data.episodes[-1]) + 1, 'run')}"
        if data.delay:
            summary += f", with actions that take {common.counted(data.delay, 'row')} to arrive"
        print(summary)
        print("next state = A state + B action + offset + noise")
        _print_matrix("A", data.names, data.names, simulator.A)
        _print_matrix("B", simulator.input_names, data.names, simulator.B)
        deviations = np.sqrt(np.diag(simulator.noise_covariance))
        _print_matrix("", ["offset", "noise deviation"], data.names, np.column_stack([simulator.offset, deviations]))

    def _print_controller(self, law: Controller) -> None:
        inputs = self.simulator.input_names
        print(f"\n{law.describe()['law']}")
        _print_matrix("gain", law.names, inputs, law.gain)
        _print_matrix("", ["hold", "low", "high"], inputs, np.column_stack([law.hold, law.low, law.high]))
        target = ", ".join(f"{name} {value:.6g}" for name, value in zip(law.names, law.target, strict=True))
        print(f"\nTarget: {target}")
        print(f"Largest closed-loop pole: {abs(law.poles[0]):.4g}")
        if len(np.unique(self.data.actions)) == 2:
            common.tell(
                "Note: the log's action took only two values. If it is a relay, use the controller's as a duty cycle."
            )


def _print_matrix(title: str, column_names: Sequence[str], row_names: Sequence[str], matrix: Floats) -> None:
    rows = [[name, *(f"{value:.6g}" for value in row)] for name, row in zip(row_names, matrix, strict=True)]
    print()
    common.print_table([title, *column_names], rows)
