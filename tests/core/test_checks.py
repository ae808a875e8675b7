from types import SimpleNamespace

import pytest

import rltoolkit as rl
from rltoolkit.core import checks


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (lambda: checks.number("x", True), "x must be a finite number, not True"),
        (lambda: checks.number("x", -1, 0), "finite number of at least 0, not -1"),
        (lambda: checks.positive("x", 0), "x must be above 0"),
        (lambda: checks.whole("x", 1.5), "whole number of at least 1, not 1.5"),
        (lambda: checks.among("option", ["x"], []), "There are none"),
        (lambda: checks.among("option", ["x"], list(map(str, range(31)))), r"28, 29, \.\.\.\.$"),
        (lambda: checks.memory(1e18, "The job", "Shrink it."), "The job needs about 1,000,000,000.0 GB.*Shrink it"),
        (lambda: checks.predictor(3), "needs a predict method, and int has none"),
        (lambda: checks.predictor(SimpleNamespace(predict=lambda seen: 1))(0), r"must return \(action, state\)"),
    ],
)
def test_a_refusal_says_what_would_do(check, message):
    with pytest.raises(rl.InputError, match=message):
        check()


def test_predict_is_given_only_the_keywords_that_it_takes():
    predict = checks.predictor(SimpleNamespace(predict=lambda observation, state: (observation, state)))
    assert predict(1, state=2, episode_start=True, deterministic=True) == (1, 2)
