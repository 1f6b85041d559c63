import ssl
from types import SimpleNamespace

import pytest
import trustme

import genejury
from tests.service.lims.lab import Lab
from tests.service.lims.receivers import HttpReceiver, MllpReceiver


@pytest.fixture
def new_lab(client, auth, context, samples, candidate):
    """A laboratory whose test TUM runs the model `tumours`, which has no active version yet."""
    lab = Lab(client, auth("admin", account="pathologist"), context, samples)
    lab.post("test-codes/TUM", {"model": "tumours", "name": "Tumour class"}, method="PUT")
    return lab


@pytest.fixture
def lab(new_lab, active):
    return new_lab


@pytest.fixture(scope="session")
def golub_model(public_cohort):
    """A model of Golub's 38 training samples."""
    expression, labels = public_cohort("golub")
    training = labels.index[labels["split"] == "train"]
    return genejury.train(expression.loc[training], labels.loc[training, "label"])


@pytest.fixture
def receiver():
    with MllpReceiver() as receiver:
        yield receiver


@pytest.fixture
def http_receiver():
    with HttpReceiver() as receiver:
        yield receiver


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """An authority, a PEM file that it signed for 127.0.0.1, and TLS contexts for the LIMS's side."""
    folder, authority = tmp_path_factory.mktemp("certificates"), trustme.CA()
    authority.cert_pem.write_to_path(ca := folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own := folder / "own.pem")

    def context(purpose, issuer):
        tls = ssl.create_default_context(purpose, cafile=ca)
        tls.verify_mode = ssl.CERT_REQUIRED
        if issuer:
            issuer.issue_cert("127.0.0.1").configure_cert(tls)
        return tls

    return SimpleNamespace(
        ca=ca,
        own=own,
        server=context(ssl.Purpose.CLIENT_AUTH, authority),
        client=context(ssl.Purpose.SERVER_AUTH, authority),
        anonymous=context(ssl.Purpose.SERVER_AUTH, None),
        stranger=context(ssl.Purpose.SERVER_AUTH, trustme.CA()),
    )
