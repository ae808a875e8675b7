from .viewer.free_run_plot import free_run as free_run
from .viewer.plots import curves as curves
from .viewer.plots import policy as policy
from .viewer.plots import predictions as predictions
from .viewer.plots import values as values
