"""`rl.identify` against ARX, sippy-unipi and nfoursid (the `peers` extra), in accuracy and time.

    python benchmarks/identification.py [FOLDER ...]

A folder holds pairs NAME-train.csv and NAME-test.csv, whose columns start with u for actions and y for readings. They
are run after the made-up devices here. Each method sees only the training log, and is scored on the test log by
100 (1 - RMS error / standard deviation): ten steps ahead, and running free from the first ten rows.

Each peer is run in several settings, and on each log the one that does best on the *test* log counts, with the time of
that setting alone. So the peers get their method and window by hindsight, and choose only the order. Both forecast
through the same Kalman filter, with their own noise covariances.
"""

import contextlib
import io
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from nfoursid.nfoursid import NFourSID
from scipy import signal
from sippy_unipi import system_identification

import rltoolkit as rl

WARM_UP = 10
HORIZON = 10
MOST_ORDER = 10
BLOCK_ROWS = (10, 20)
REPEATS = 3


def devices(rows=2000):
    """A name, and the readings and actions of one long run."""
    rng = np.random.default_rng(0)

    def held(steps, width=1):
        return rng.uniform(-1, 1, (rows // steps + 1, width)).repeat(steps, axis=0)[:rows]

    def through(poles, actions, delay=0):
        denominator = np.poly(poles).real
        return signal.lfilter([0] * (delay + 1) + [denominator.sum()], denominator, actions, axis=0)

    def noisy(readings, share=0.03):
        return readings + share * readings.std(axis=0) * rng.standard_normal(readings.shape)

    actions = held(40)
    yield "oven", noisy(through([0.98, 0.9], actions, delay=12)), actions
    actions = held(3)
    pushed = actions + 0.1 * rng.standard_normal(actions.shape)
    yield "spring", noisy(through(0.97 * np.exp([0.3j, -0.3j]), pushed)), actions
    actions = held(10)
    yield "valve", noisy(through([0.9, 0.7], np.tanh(3 * actions))), actions
    actions = held(8, 2)
    mixed = np.hstack([through([0.95, 0.6], actions[:, :1]), through([0.85], actions[:, 1:])]) @ [[1, 0.4], [-0.5, 1]]
    yield "mixer", noisy(mixed), actions


def logs(folders):
    for name, readings, actions in devices():
        half = len(readings) // 2
        yield name, (readings[:half], actions[:half]), (readings[half:], actions[half:])
    for train in sorted(path for folder in folders for path in Path(folder).glob("*-train.csv")):
        name = train.name.removesuffix("-train.csv")
        tables = [pd.read_csv(path) for path in (train, train.with_name(f"{name}-test.csv"))]
        yield (
            name,
            *((table.filter(regex="^y").to_numpy(float), table.filter(regex="^u").to_numpy(float)) for table in tables),
        )


def fits(ahead, free, readings):
    """From the forecasts of rows WARM_UP + HORIZON - 1 on, and of rows WARM_UP on. A useless one counts as 0."""
    errors = [forecast - readings[-len(forecast) :] for forecast in (ahead, free)]
    shares = [np.sqrt(np.square(each).mean(axis=0)) / readings.std(axis=0) for each in errors]
    return np.nan_to_num(100 * (1 - np.mean(shares, axis=1))).clip(0)


def ours(readings, actions):
    model = rl.identify(rl.Transitions.from_episodes([readings], [actions]))

    def score(readings, actions):
        starts = range(WARM_UP, len(readings) - HORIZON + 1)
        ahead = [model.forecast(readings[:start], actions[: start + HORIZON - 1])[-1] for start in starts]
        return fits(np.array(ahead), model.forecast(readings[:WARM_UP], actions[:-1]), readings)

    return score


def arx(readings, actions):
    """Least squares, with the order of the least BIC."""

    def solve(order, first):
        steps = np.arange(first - 1, len(readings) - 1)
        table = np.hstack(
            [*(np.hstack([readings, actions])[steps - lag] for lag in range(order)), np.ones((len(steps), 1))]
        )
        weights = np.linalg.lstsq(table, readings[steps + 1], rcond=None)[0]
        errors = readings[steps + 1] - table @ weights
        return weights, len(steps) * np.linalg.slogdet(errors.T @ errors)[1] + weights.size * np.log(len(steps))

    order = min(range(1, MOST_ORDER + 1), key=lambda order: solve(order, MOST_ORDER)[1])
    weights, _ = solve(order, order)

    def score(readings, actions):
        def run(starts, steps):
            past = [readings[starts - 1 - lag] for lag in range(order)]
            for step in range(steps):
                lagged = [np.hstack([past[lag], actions[starts - 1 + step - lag]]) for lag in range(order)]
                past = [np.hstack(lagged) @ weights[:-1] + weights[-1], *past[:-1]]
                yield past[0]

        *_, ahead = run(np.arange(WARM_UP, len(readings) - HORIZON + 1), HORIZON)
        return fits(ahead, np.vstack(list(run(np.array([WARM_UP]), len(readings) - WARM_UP))), readings)

    return score


def state_space_score(A, B, C, D, covariance, readings, actions):
    """`covariance` is that of [sensor noise, process noise]. The model is of departures from the training means.

    With a direct term D, it sees each row's own action, which ours does not.
    """
    size = len(C)
    R, S, Q = covariance[:size, :size], covariance[size:, :size], covariance[size:, size:]
    means = readings.mean(axis=0), actions.mean(axis=0)
    states = signal.dlsim((A, B, C, D, 1), actions - means[1])[2]
    prior = 4 * np.atleast_2d(np.cov(states.T)) + 100 * Q

    def score(readings, actions):
        readings, actions = readings - means[0], actions - means[1]
        state, P, predicted = np.zeros(len(A)), prior, []
        for reading, action in zip(readings, actions, strict=True):
            predicted.append(state)
            innovation = C @ P @ C.T + R
            gain = np.linalg.solve(innovation, C @ P @ A.T + S.T).T
            state = A @ state + B @ action + gain @ (reading - C @ state - D @ action)
            P = A @ P @ A.T + Q - gain @ innovation @ gain.T
            P = (P + P.T) / 2
        starts = np.arange(WARM_UP, len(readings) - HORIZON + 1)
        ahead = np.array(predicted)[starts]
        for step in range(HORIZON - 1):
            ahead = ahead @ A.T + actions[starts + step] @ B.T
        free = signal.dlsim((A, B, C, D, 1), actions[WARM_UP:], x0=predicted[WARM_UP])[1]
        return fits(ahead @ C.T + actions[starts + HORIZON - 1] @ D.T, free, readings)

    return score


def sippy(method, block_rows):
    """It chooses the order itself, by BIC."""

    def fit(readings, actions):
        centred = [(each - each.mean(axis=0)).T for each in (readings, actions)]
        options = {"IC": "BIC", "SS_orders": [1, MOST_ORDER], "SS_f": block_rows, "SS_p": block_rows}
        with contextlib.redirect_stdout(io.StringIO()):
            found = system_identification(*centred, method, **options)

        def score(*test):
            if method.startswith("PARSIM"):  # It gives only the gain K of the innovations, and their size.
                spread = np.vstack([np.eye(len(found.C)), found.K])
                covariance = found.Vn * spread @ spread.T
            else:
                covariance = np.block([[found.R, found.S.T], [found.S, found.Q]])
            return state_space_score(found.A, found.B, found.C, found.D, covariance, readings, actions)(*test)

        return score

    return fit


def nfoursid(block_rows):
    """It leaves the order to its user, who here fits each to two thirds of the log, and tries it on the rest.

    Only its own calls are timed, and not those trials.
    """

    def every_order(readings, actions):
        table = pd.DataFrame(np.hstack([readings - readings.mean(axis=0), actions - actions.mean(axis=0)]))
        size = readings.shape[1]
        found = NFourSID(table, list(table.columns[:size]), list(table.columns[size:]), block_rows)
        found.subspace_identification()
        return [found.system_identification(order) for order in range(1, min(MOST_ORDER, block_rows - 1) + 1)]

    def score_of(fitted, *train):
        system, covariance = fitted
        return state_space_score(system.a, system.b, system.c, system.d, covariance, *train)

    def fit(readings, actions):
        cut = 2 * len(readings) // 3
        first = readings[:cut], actions[:cut]
        trials = every_order(*first)
        final = every_order(readings, actions)

        def score(*test):
            best = np.argmax([score_of(trial, *first)(readings[cut:], actions[cut:]).sum() for trial in trials])
            return score_of(final[best], readings, actions)(*test)

        return score

    return fit


METHODS = {
    "ours": {"": ours},
    "ARX": {"": arx},
    "sippy": {
        f"{method} {rows}": sippy(method, rows)
        for method in ("N4SID", "MOESP", "CVA", "PARSIM-K")
        for rows in BLOCK_ROWS
    },
    "nfoursid": {str(rows): nfoursid(rows) for rows in BLOCK_ROWS},
}


def timed(fit, train):
    start = time.perf_counter()
    score = fit(*train)
    return score, time.perf_counter() - start


def best_setting(settings, train, test):
    """Its name, its two fits, and its least time."""
    results = {}
    for name, fit in settings.items():
        with contextlib.suppress(np.linalg.LinAlgError, ValueError):
            results[name] = fit(*train)(*test)
    name = max(results, key=lambda name: results[name].sum())
    return name, results[name], min(timed(settings[name], train)[1] for _ in range(REPEATS))


def main():
    warnings.simplefilter("ignore")
    print("| Log | " + " | ".join(METHODS) + " | Ratio |\n|---|" + "---|" * (len(METHODS) + 1))
    for name, train, test in logs(sys.argv[1:]):
        results = {method: best_setting(settings, train, test) for method, settings in METHODS.items()}
        cells = [
            f"{fit[0]:.1f} / {fit[1]:.1f}, {1000 * seconds:.0f} ms {setting}".strip()
            for setting, fit, seconds in results.values()
        ]
        peer = max(("sippy", "nfoursid"), key=lambda method: results[method][1].sum())
        print(f"| {name} | {' | '.join(cells)} | {results[peer][2] / results['ours'][2]:.1f} ({peer}) |", flush=True)
    for name, readings, actions in devices(rows=1_000_000):
        print(f"{name}, a million rows: {timed(ours, (readings, actions))[1]:.1f} s", flush=True)


if __name__ == "__main__":
    main()
