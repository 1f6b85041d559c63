from .finding import Panels as Panels
from .finding import find_panels as find_panels
from .report import Panel as Panel
from .report import PanelReport as PanelReport
