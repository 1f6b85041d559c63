import pytest

from tests.library.io.helpers import PARSERS


@pytest.fixture
def write(tmp_path):
    """Save text or bytes under a name, which may include folders."""

    def save(content, name="table.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(params=PARSERS)
def each_parser(request):
    with PARSERS[request.param]:
        yield
