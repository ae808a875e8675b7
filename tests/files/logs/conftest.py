import warnings
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

import rltoolkit as rl


class Boiler:
    """A boiler that follows x' = 0.9 x + 2 u + 3, logged each minute through the night."""

    def __init__(self, count=1500):
        rng = np.random.default_rng(7)
        self.flame = rng.random(count // 6).repeat(6).round(2)
        pushes = 2 * self.flame - 1 + 0.02 * rng.standard_normal(count)
        self.water = (40 + lfilter([0, 1], [1, -0.9], pushes)).round(3)
        self.moments = [datetime(2025, 1, 31, 21) + timedelta(minutes=row) for row in range(count)]

    def lines(self, stamp=lambda row, moment: moment.isoformat(), heading="time"):
        rows = enumerate(zip(self.moments, self.water, self.flame, strict=True))
        return [f"{heading},water,flame", *(f"{stamp(row, when)},{x:.3f},{u:.2f}" for row, (when, x, u) in rows)]

    @staticmethod
    def read(lines, end="\n", **options):
        """The transitions, and the text of the warning."""
        Path("log.csv").write_text("\n".join(lines) + end, "utf-8")
        with warnings.catch_warnings(record=True, action="always") as caught:
            data = rl.read_log("log.csv", **{"states": "water", "actions": "flame"} | options)
        assert len(caught) <= 1, [str(warning.message) for warning in caught]
        return data, "".join(str(warning.message) for warning in caught)

    def check(self, data, sample_time=60, rows=None):
        """Assert that these are the steps of the clean log, or of its first `rows`."""
        assert data.sample_time == (sample_time and pytest.approx(sample_time, rel=1e-3))
        assert data.states[:, 0] == pytest.approx(self.water[:rows][:-1])
        assert data.actions[:, 0] == pytest.approx(self.flame[:rows][:-1])
        assert data.next_states[:, 0] == pytest.approx(self.water[1:rows])


@pytest.fixture
def boiler():
    return Boiler()
