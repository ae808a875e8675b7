"""The pages, in the order of their tabs. Among those of one rank, the first is the most telling."""

from rltoolkit.viewer.continuous.agent_pages import PolicyPage, ValuesPage
from rltoolkit.viewer.continuous.page import Page
from rltoolkit.viewer.continuous.search_page import SearchPage
from rltoolkit.viewer.continuous.traces import TracesPage
from rltoolkit.viewer.continuous.working_pages import FitPage, GridPage
from rltoolkit.viewer.learned.data_page import DataPage
from rltoolkit.viewer.learned.forecast_page import ForecastPage
from rltoolkit.viewer.learned.matrices_page import MatricesPage
from rltoolkit.viewer.learned.plan_page import PlanPage

PAGES: tuple[type[Page], ...] = (
    ValuesPage,
    PolicyPage,
    FitPage,
    GridPage,
    SearchPage,
    DataPage,
    ForecastPage,
    PlanPage,
    MatricesPage,
    TracesPage,
)
