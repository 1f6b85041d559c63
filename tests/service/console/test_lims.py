from genejury_app.lims.destinations import load_destination
from genejury_app.lims.polling import poll_senaite
from tests.service.helpers import on_sqlite_only
from tests.service.lims.lab import WEBHOOK_SECRET
from tests.service.lims.receivers import HttpReceiver, MllpReceiver, acknowledgement

pytestmark = on_sqlite_only


def test_editing_a_destination_neither_shows_nor_loses_its_secrets(visitor, lab, database, settings):
    address, page = "http://127.0.0.1:1/never-sent?key=hidden", "/admin/destinations/lims"
    fields = {"address": address, "secret": WEBHOOK_SECRET, "test_codes": "TUM, ", "preliminary": "true"}
    unused = {"username": "", "preset": "", "acknowledgement": "original", "result_options": ""}
    added = visitor.become("admin").submit("/admin/destinations", name="lims", format="webhook", **fields, **unused)
    assert "Preliminary and signed" in added
    form, stale = visitor.client.get(page).text, visitor.form(page, page)
    assert "key=hidden" not in form
    assert WEBHOOK_SECRET not in form
    saved = visitor.press(page, "", state="paused", address="", secret="", test_codes="")
    assert "Signed results of all tests Paused" in saved
    assert visitor.attempt(page, **stale, state="active").status_code == 409
    with database.read() as connection:
        destination = load_destination(connection, "lims", settings)
    assert (destination.address, destination.plain_secret) == (address, WEBHOOK_SECRET)


def test_a_source_of_orders_that_fails_is_on_the_worklist(visitor, lab):
    with HttpReceiver() as not_senaite:
        fields = {"address": not_senaite.address, "username": "lab", "secret": "word", "test_codes": "TUM"}
        visitor.become("admin").submit(
            "/admin/destinations", name="lims", format="senaite-api", result_options="A = AML\r\nB=CLL", **fields
        )
        assert lab.items("destinations")[0]["result_options"] == {"A": "AML", "B": "CLL"}
        assert "A = AML" in visitor.read("/admin/destinations/lims")
        assert "not from SENAITE" in visitor.attempt("/admin/destinations/lims/test").text
        poll_senaite(lab.context)
    assert "lims The answer is not from SENAITE" in visitor.become("read").read("/worklist")


def test_a_withdrawal_that_does_not_arrive_shows_on_the_worklist_and_on_its_case(visitor, lab):
    with MllpReceiver() as receiver:
        lab.destination(receiver.address)
        lab.sign(prediction := lab.predict("S1"))
        lab.work()
        receiver.answer = lambda message: acknowledgement(message, "AR")
        lab.post(f"predictions/{prediction}/withdraw", {"reason": "Swapped."})
        lab.work()
    worklist, case = visitor.become("approve").read("/worklist"), f"/results/{prediction}"
    assert "S1 Withdrawal lims Trying again 1 try so far. The next:" in worklist
    assert f'href="{case}"' in visitor.client.get("/worklist").text
    assert "lims does not have this withdrawal" in visitor.read(case)
    assert "lims Delivered" in visitor.read(case)

    drop = f"/worklist/deliveries/{lab.items('deliveries')[0]['id']}/drop"
    assert "Give a reason" in visitor.attempt(drop, **visitor.form("/worklist", drop)).text
    visitor.submit(drop, **visitor.form("/worklist", drop), reason="Changed by hand.")
    assert "lims Given up by approve: Changed by hand." in visitor.read(case)


def test_a_test_code_may_hold_spaces(visitor, lab):
    admin, page = visitor.become("admin"), "/admin/test-codes"
    assert "cannot be a test code" in admin.attempt(page, code="TUM  RNA", model="tumours").text
    admin.submit(page, code="TUM RNA", model="tumours")
    admin.submit(f"{page}/TUM RNA", **admin.form(page, f"{page}/TUM RNA"), name="By RNA", enabled="true")
    with MllpReceiver() as receiver:
        admin.submit("/admin/destinations", name="lims", format="hl7", address=receiver.address, test_codes="TUM RNA")
        lab.sign(lab.result("S1", test_code="TUM RNA"))
        lab.work()
    [message] = receiver.received
    assert "|TUM RNA^By RNA^L|" in message
