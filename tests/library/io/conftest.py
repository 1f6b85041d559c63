import pytest


@pytest.fixture
def write(tmp_path):
    """Save text or bytes under a name, which may include folders."""

    def save(content, name="table.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(params=["row by row", "Arrow"])
def either_parser(request, monkeypatch):
    """Small tables are parsed row by row. This also gives them to Arrow, which must agree or decline."""
    if request.param == "Arrow":
        monkeypatch.setattr("genejury.io.tables.delimited._LENGTH_FOR_A_COLUMN", 0)
