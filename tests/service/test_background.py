from genejury_app.background import Loop, running
from tests.service.helpers import eventually, on_sqlite_only


@on_sqlite_only
def test_a_loop_outlives_a_failed_step_and_rests_only_when_idle(context, caplog):
    failures, backlog = [], [1, 2, 3]

    def fail(_):
        failures.append(True)
        raise RuntimeError

    def work(_):
        backlog.pop()
        return bool(backlog)

    with running(context, [Loop(fail, idle_seconds=0.01), Loop(work, idle_seconds=3600)]):
        eventually(lambda: len(failures) > 1 and not backlog)
    assert {record.step for record in caplog.records} == {"fail"}
