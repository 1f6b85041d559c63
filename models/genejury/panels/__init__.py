"""What is the smallest assay that tells the classes apart?"""

from genejury.panels.finding import Panels, find_panels
from genejury.panels.report import Panel, PanelReport

__all__ = ["Panel", "PanelReport", "Panels", "find_panels"]
