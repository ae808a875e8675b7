"""What a fitted equation leaves unexplained, as the noise of a Kalman filter."""

from collections.abc import Sequence

import numpy as np

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.learning.identification import arx
from rltoolkit.learning.identification.equation import Equation
from rltoolkit.learning.identification.kalman import Noise, Predictor, companion
from rltoolkit.learning.identification.rows import Rows
from rltoolkit.learning.learned_simulator import residual_covariance

# Before any reading, the state may be this many times as far out as it was in the log, by variance; and in any
# direction by this much.
_PRIOR_INFLATION = 4
_LEAST_PRIOR_VARIANCE = 1e-6
# The spread of the state is measured on about this many steps.
_PRIOR_STEPS = 300
# A disturbance's autoregression has no more lags than this, and no more than that many numbers in its state.
_MOST_LAGS = 10
_MOST_MEMORY = 24
_ROWS_PER_WEIGHT = 8
# A disturbance dies away: no root of it is larger than this.
_LARGEST_ROOT = 0.9995
# Its covariance is summed over 2 to this power steps, which is enough for that root.
_DOUBLINGS = 13
# The shares of an equation's error that are tried as process noise, the rest being put down to the sensor.
_PROCESS_SHARES = (1.0, 0.3, 0.02, 2e-4)


def in_equation(equation: Equation, rows: Rows, steps: Ints, share: float = 1.0) -> Predictor:
    """White noise: this share of the equation's error is the process's, and the rest comes from the sensor.

    At 1, readings are exact, as ARX has it.
    """
    return _shared(equation, rows, steps, [share])[0]


def likeliest_share(equation: Equation, rows: Rows, steps: Ints) -> float:
    """The one with which the filter best foresees the readings after these steps."""
    misfits = []
    for predictor in _shared(equation, rows, steps, _PROCESS_SHARES):
        innovations = predictor.estimate(rows, rows.runs).innovations[steps + 1]
        misfits.append(np.log(np.square(innovations).sum(axis=0) + np.finfo(float).tiny).sum())
    return _PROCESS_SHARES[int(np.nan_to_num(misfits, nan=np.inf).argmin())]


def in_readings(equation: Equation, rows: Rows, steps: Ints, residuals: Floats) -> Predictor:
    """The equation is exact, and the (n, p) `residuals` of its free run are a disturbance, with NaN where unknown."""
    memory, sensor = _autoregression(Rows(residuals, rows.actions[:, :0], rows.edges))
    transition = companion(memory)
    stationary = np.zeros_like(transition)
    stationary[: len(sensor), : len(sensor)] = sensor
    for _ in range(_DOUBLINGS):
        stationary = stationary + transition @ stationary @ transition.T
        transition = transition @ transition
    mean, covariance = _joined(_prior(equation, rows, steps), stationary)
    return Predictor(equation, Noise(np.zeros_like(sensor), sensor, memory, mean, covariance))


def _shared(equation: Equation, rows: Rows, steps: Ints, shares: Sequence[float]) -> list[Predictor]:
    total = residual_covariance(arx.errors(equation, rows, steps), len(equation.parameters) // len(equation.offset))
    prior = _prior(equation, rows, steps)
    # Sensor noise enters the equation's error once for the next reading, and once for each lag.
    own_weights = np.einsum("laa->la", equation.overall().weights[:, :, : len(total)])
    all_from_sensor = np.diag(total.diagonal() / (1 + np.square(own_weights).sum(axis=0)))
    predictors = []
    for share in shares:
        sensor = (1 - share) * all_from_sensor
        noise = Noise(share * total, sensor, np.zeros_like(sensor), *_joined(prior, sensor))
        predictors.append(Predictor(equation, noise))
    return predictors


def _prior(equation: Equation, rows: Rows, steps: Ints) -> tuple[Floats, Floats]:
    """The mean and covariance of x, from what the logged past made it after some of the steps."""
    steps = steps[:: 1 + len(steps) // _PRIOR_STEPS]
    past = steps[:, None] - np.arange(equation.order)
    variables = np.concatenate([rows.readings[past], rows.arriving(equation.delays)[past]], axis=2)
    lagged = equation.regressors(variables.reshape(past.size, -1)).reshape(len(steps), -1)
    order, size, width = equation.weights.shape
    padded = np.concatenate([equation.weights, np.zeros_like(equation.weights)])
    hankel = padded[np.add.outer(np.arange(order), np.arange(order))]  # Block i takes weights[i + j] at lag j.
    states = lagged @ hankel.transpose(1, 3, 0, 2).reshape(order * width, order * size)
    states[:, :size] = rows.readings[steps + 1]
    mean = states.mean(axis=0)
    return mean, _PRIOR_INFLATION * residual_covariance(states - mean, 0) + _LEAST_PRIOR_VARIANCE * np.eye(len(mean))


def _joined(prior: tuple[Floats, Floats], of_disturbance: Floats) -> tuple[Floats, Floats]:
    mean, covariance = prior
    whole = np.zeros((len(mean) + len(of_disturbance),) * 2)
    whole[: len(mean), : len(mean)] = covariance
    whole[len(mean) :, len(mean) :] = of_disturbance
    return np.append(mean, np.zeros(len(of_disturbance))), whole


def _autoregression(residuals: Rows) -> tuple[Floats, Floats]:
    """The (p, r p) weights with the r that BIC prefers, and the covariance of what they leave."""
    size = residuals.readings.shape[1]
    most = min(_MOST_LAGS, max(_MOST_MEMORY // size, 1))
    steps = arx.usable(residuals, most, 0)
    while most and len(steps) < _ROWS_PER_WEIGHT * most * size:
        most //= 2
        steps = arx.usable(residuals, most, 0)
    # A row [v[t], ..., v[t - most + 1], v[t + 1]] for each step
    table = residuals.readings[steps[:, None] - np.r_[0:most, -1]].reshape(len(steps), (most + 1) * size)
    gram = residual_covariance(table, 0)
    if not np.isfinite(gram).all() or not gram.any():
        return np.zeros((size, size)), np.zeros((size, size))
    gram += arx.RIDGE * gram.max() * np.eye(len(gram))
    misfits = np.log(arx.errors_left(gram, size)[:, ::size]).sum(axis=0)
    known = size * int((misfits + np.arange(most + 1) * size**2 * np.log(len(steps)) / len(steps)).argmin())
    if not known:
        return np.zeros((size, size)), gram[-size:, -size:].copy()
    memory = np.asarray(np.linalg.solve(gram[:known, :known], gram[:known, -size:]).T, float)
    covariance = gram[-size:, -size:] - memory @ gram[:known, -size:]
    # Multiplying lag i by s^i multiplies every root by s.
    shrink = min(_LARGEST_ROOT / np.abs(np.linalg.eigvals(companion(memory))).max(), 1.0)
    return memory * np.repeat(shrink ** np.arange(1, known // size + 1), size), covariance
