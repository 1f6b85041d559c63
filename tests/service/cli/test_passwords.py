import io

from genejury_app.accounts.signin import resume_session, sign_in
from tests.service.console.visitor import PASSWORD
from tests.service.helpers import on_sqlite_only


@on_sqlite_only
def test_a_password_is_set_from_a_pipe(command, monkeypatch, context):
    monkeypatch.setenv("GENEJURY_DATABASE_URL", context.settings.database_url)
    monkeypatch.setattr("sys.stdin", io.StringIO(f"short\n{PASSWORD}\n{PASSWORD}\r\n"))
    assert "12 to 256" in command("passwords", "set", "ada", "--role", "read").stderr
    assert "no account named 'ada'" in command("passwords", "set", "ada").stderr
    assert command("passwords", "set", "ada", "--role", "read", "approve").returncode == 0
    assert resume_session(context, sign_in(context.database, "ada", PASSWORD)).roles == {"read", "approve"}
