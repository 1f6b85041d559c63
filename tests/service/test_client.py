"""`genejury.Client` and `genejury predict --server`, against a real server."""

import csv
import io
import socket
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import anndata
import httpx
import pytest
from typer.testing import CliRunner

import genejury
from genejury_app.accounts.keys import create_key
from genejury_app.accounts.roles import Role
from genejury_app.accounts.service import grant_roles
from genejury_app.cli.main import app
from genejury_app.registry import lifecycle
from genejury_app.registry.service import add_version
from genejury_app.runtime.context import open_context
from genejury_app.runtime.settings import Settings
from tests.service.processes import Server


@pytest.fixture(scope="module")
def site(model, tmp_path_factory):
    """The address of a server on which `model` is the active version of `tumours`, and a key."""
    folder = tmp_path_factory.mktemp("client")
    url = f"sqlite:///{folder / 'genejury.db'}"
    with open_context(Settings(database_url=url)) as context, context.database.write() as connection:
        add_version(connection, "tumours", model, by="train")
        lifecycle.approve(connection, "tumours", 1, by="approve")
        lifecycle.activate(connection, "tumours", 1, by="approve")
        grant_roles(connection, "lab", [Role.PREDICT], by="tests")
        key = str(create_key(connection, "lab", roles=[Role.PREDICT], by="tests").key)
    with Server(folder, database_url=url) as server:
        yield server.url, key


@pytest.fixture
def remote(site):
    with genejury.Client(*site) as client:
        yield client


def stored(site, sample):
    url, key = site
    reply = httpx.get(f"{url}/v1/predictions", params={"sample": sample}, headers={"Authorization": f"Bearer {key}"})
    return reply.json()["items"]


def assert_same(found, expected):
    assert [(r.sample, r.outcome, r.call) for r in found] == [(r.sample, r.outcome, r.call) for r in expected]
    for one, other in zip(found, expected, strict=True):
        assert isinstance(one, genejury.Result)
        assert one.probabilities == pytest.approx(other.probabilities, abs=1e-5)
        assert [reason.code for reason in one.reasons] == [reason.code for reason in other.reasons]


def write_salmon_folder(folder, expression):
    for sample, values in expression.iterrows():
        (folder / sample).mkdir(parents=True)
        table = values.to_frame("TPM").assign(Length=1000, EffectiveLength=800, NumReads=values)
        columns = ["Length", "EffectiveLength", "TPM", "NumReads"]
        table[columns].to_csv(folder / sample / "quant.sf", sep="\t", index_label="Name")
        (folder / sample / "cmd_info.json").write_text("{}")


def test_frames_in_several_parts_and_anndata_give_the_librarys_results(remote, model, samples, monkeypatch):
    monkeypatch.setattr("genejury.client._SAMPLES_PER_REQUEST", 4)
    expression = samples[0].iloc[:, ::-1].rename(index="{} é".format)
    expression.iloc[0, :3] = float("nan")
    results = remote.predict("tumours", expression, run="Monday")
    assert_same(results, model.predict(expression))
    assert len({result.run for result in results}) == 2
    assert (results[0].model.digest, results[0].research_use) == (model.digest, False)
    assert_same(remote.predict("tumours", anndata.AnnData(expression), version=1), results)


def test_files_and_folders_are_read_as_they_are_locally(remote, model, samples, tmp_path):
    samples[0].to_csv(tmp_path / "run.csv")
    assert_same(remote.predict("tumours", tmp_path / "run.csv"), model.predict(samples[0]))
    write_salmon_folder(tmp_path / "salmon", samples[0][:2])
    expected = model.predict(genejury.read(tmp_path / "salmon", model=model, options=genejury.ReadOptions(unit="tpm")))
    assert_same(remote.predict("tumours", tmp_path / "salmon", unit="tpm"), expected)
    assert_same(remote.predict("tumours", iter(sorted(tmp_path.glob("salmon/*/quant.sf"))), unit="tpm"), expected)
    in_memory = genejury.NamedFile("run.csv", samples[0].to_csv().encode())
    assert_same(remote.predict("tumours", in_memory, idempotency_key="März 1"), model.predict(samples[0]))


def test_what_is_passed_over_or_left_out_on_the_way_to_a_server_is_named(site, samples, tmp_path, caplog):
    samples[0].assign(age=50).to_csv(tmp_path / "run.csv")
    (tmp_path / "S9.dat").write_text("TP53,4")
    arguments = ["predict", "tumours", str(tmp_path), "--server", site[0]]
    done = CliRunner().invoke(app, arguments, env={"GENEJURY_API_KEY": site[1]})
    assert "Left out the columns 'age'" in done.stderr
    assert "Passed over these files in the folder: 'S9.dat'" in caplog.text


def test_a_file_that_does_not_exist_is_bad_input(remote, tmp_path):
    with pytest.raises(genejury.InputError, match=r"S1\.csv: There is no such file"):
        remote.predict("tumours", tmp_path / "S1.csv")


def test_a_frame_whose_file_had_nearly_no_assigned_reads_fails_on_the_server_too(remote, samples, tmp_path):
    counts = samples[0].iloc[0].round().astype(int).to_csv(sep="\t", header=False)
    (tmp_path / "S1.txt").write_text(f"{counts}__no_feature\t9000000000\n")
    [result] = remote.predict("tumours", genejury.read_expression(tmp_path / "S1.txt"))
    assert "too_few_assigned_reads" in [reason.code for reason in result.reasons]


@contextmanager
def proxy_that_loses_the_first_reply(url):
    target, lost = urlsplit(url), threading.Event()

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((target.hostname, target.port)) as upstream:
                threading.Thread(target=self.forward, args=[upstream], daemon=True).start()
                while chunk := upstream.recv(65536):
                    if not lost.is_set():
                        lost.set()
                        break
                    self.request.sendall(chunk)

        def forward(self, upstream):
            while chunk := self.request.recv(65536):
                upstream.sendall(chunk)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()
    assert lost.is_set()


@pytest.mark.parametrize("as_file", [False, True])
def test_a_lost_reply_is_asked_for_again_and_nothing_is_stored_twice(site, samples, tmp_path, as_file):
    data = samples[0][:1].set_axis([f"lost-{as_file}"])
    data.to_csv(tmp_path / "run.csv")
    with proxy_that_loses_the_first_reply(site[0]) as url, genejury.Client(url, site[1]) as client:
        [result] = client.predict("tumours", tmp_path / "run.csv" if as_file else data)
    assert [each["id"] for each in stored(site, result.sample)] == [result.id]


def test_threads_that_repeat_a_job_under_one_key_get_one_result(site, remote, samples):
    data = samples[0][:1].set_axis(["repeated"])
    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(lambda _: remote.predict("tumours", data, idempotency_key="job-1")[0].id, range(4)))
    assert {each["id"] for each in stored(site, "repeated")} == ids
    assert len(ids) == 1


def test_refusals_name_their_cause(site, remote, samples, tmp_path):
    with pytest.raises(genejury.ServerError, match="nothing") as refused:
        remote.predict("nothing", samples[0])
    assert refused.value.status == 404
    (tmp_path / "empty.csv").touch()
    with pytest.raises(genejury.InputError, match="empty"):
        remote.predict("tumours", tmp_path / "empty.csv")
    with pytest.raises(genejury.InputError, match="for files"):
        remote.predict("tumours", samples[0], sheet="counts")
    with genejury.Client(site[0], "wrong") as stranger, pytest.raises(genejury.ServerError, match="key"):
        stranger.predict("tumours", samples[0])
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = genejury.Client(f"http://127.0.0.1:{closed.getsockname()[1]}", "key", retries=0)
        with nowhere, pytest.raises(genejury.ServerError, match="No reply"):
            nowhere.predict("tumours", samples[0])


def test_the_command_gives_the_same_table_from_a_server(site, model, samples, tmp_path):
    samples[0].to_csv(tmp_path / "run.csv")
    model.save(tmp_path / "model.gjb")

    def table(*arguments):
        done = CliRunner().invoke(
            app, ["predict", *arguments, str(tmp_path / "run.csv"), "--csv"], env={"GENEJURY_API_KEY": site[1]}
        )
        assert done.exit_code == 0, done.exception
        return list(csv.DictReader(io.StringIO(done.stdout)))

    assert table("tumours/1", "--server", site[0]) == table(str(tmp_path / "model.gjb"))
