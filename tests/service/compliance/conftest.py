import pytest

from genejury_app.cases.inbox import Inbox
from tests.service.lims.conftest import lab, new_lab, receiver

__all__ = ["lab", "new_lab", "receiver"]


@pytest.fixture
def settings_changes(tmp_path):
    for name in "exports", "inbox":
        (tmp_path / name).mkdir()
    return {"export_folder": tmp_path / "exports", "inbox_folder": tmp_path / "inbox"}


def scan(lab):
    inbox = Inbox(lab.context, lab.context.settings.inbox_folder)
    for moment in 0, 100:
        inbox.scan(moment)
