import pytest


@pytest.fixture
def predict(client, auth, active):
    """POST to the active version of `tumours`. Later requests of `client` carry the same key."""
    client.headers.update(auth("predict"))
    return lambda **request: client.post("/v1/models/tumours/predict", **request)
