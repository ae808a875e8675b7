"""Functions of a continuous state: features, and regressors on them."""

import lazy_loader

__getattr__, _, _ = lazy_loader.attach(__name__, ["features"])
