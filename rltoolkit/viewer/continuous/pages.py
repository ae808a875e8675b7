"""The pages, in the order of their tabs. Among those of one rank, the first is the most telling."""

from rltoolkit.viewer.continuous.page import Page
from rltoolkit.viewer.continuous.traces import TracesPage

PAGES: tuple[type[Page], ...] = (TracesPage,)
