"""What the fitted planners take as `features` and as `regressor`."""

from typing import TypeAlias

from rltoolkit.approximation.estimators import Estimator

# A name, one of `rl.features`, a function of (n, d) states, a scikit-learn transformer, or None for the state itself.
Features: TypeAlias = object
# A scikit-learn regressor, or None for least squares.
Regressor: TypeAlias = Estimator | None


def is_automatic(option: object) -> bool:
    return isinstance(option, str) and option == "auto"


def default_features(features: Features, regressor: Regressor) -> Features:
    """What "auto" means: quadratic features for least squares, and the state itself for another regressor."""
    if not is_automatic(features):
        return features
    if regressor is None:
        return "quadratic"
    return None
