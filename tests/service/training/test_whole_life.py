from tests.service.helpers import body_of, refusal
from tests.service.laboratory import Laboratory, expect, work_in_process
from tests.synthetic import synthetic_cohort


def test_from_upload_through_approval_and_a_new_version_to_rollback(backend, start_server, context, auth, samples):
    """A worker's process is slow to start and is the same on either database, so only SQLite's trainings get one."""
    server = start_server(embedded_worker=backend == "sqlite")
    alice = Laboratory(server.client, auth("train", "approve", "predict", account="alice"))
    bob = Laboratory(server.client, auth("approve", account="bob"))
    expression, labels = samples

    def put_into_use(training):
        if backend != "sqlite":
            work_in_process(context)
        training = alice.wait_for(training)
        path = f"models/tumours/versions/{training['version']}"
        assert (training["state"], alice.get(path)["state"]) == ("succeeded", "candidate")
        assert "another account" in refusal(alice.post(f"{path}/approve"), 403)
        expect(bob.post(f"{path}/approve"), 200)
        expect(bob.post(f"{path}/activate"), 200)

    def classify():
        results = expect(alice.post("models/tumours/predict", json=body_of(expression)), 200)["results"]
        assert [max(each["probabilities"], key=each["probabilities"].get) for each in results] == list(labels)
        [(version, research_use)] = {(each["model"]["version"], each["research_use"]) for each in results}
        assert not research_use
        return version, [each["probabilities"] for each in results]

    put_into_use(alice.start(alice.upload(*synthetic_cohort()), recipe="efunn", exploration=False))
    first = classify()
    cases = alice.upload(*synthetic_cohort(per_class=2, seed=2))
    put_into_use(alice.start(cases, kind="update", parent=1, exploration=False))
    assert (first[0], classify()[0]) == (1, 2)

    expect(bob.post("models/tumours/versions/2/rollback", json={"reason": "a drill"}), 200)
    assert classify() == first
    assert Laboratory(server.client, auth("admin")).get("audit/verification")["intact"]
    assert "S0-0" not in server.log
