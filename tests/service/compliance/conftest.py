from tests.service.lims.conftest import lab, new_lab, receiver

__all__ = ["lab", "new_lab", "receiver"]
