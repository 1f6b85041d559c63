import socket
from contextlib import ExitStack, contextmanager, suppress

import pytest
from anyio.from_thread import start_blocking_portal
from hl7.client import MLLPClient
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from genejury import InputError
from genejury_app.db.database import Database
from genejury_app.lims.hl7.encoding import escape, parse
from genejury_app.lims.hl7.listener import LARGEST_MESSAGE, MOST_CONNECTIONS, check_listener, listening
from genejury_app.lims.hl7.orders import answer
from genejury_app.runtime.context import Context
from genejury_app.runtime.settings import Settings
from tests.service.helpers import eventually, on_sqlite_only
from tests.service.lims.receivers import END, START, exchange, field, order_message, read_frame
from tests.service.lims.validators import check_hl7

NEW, CANCEL = ("NW", "O1^LIMS", "S1", "TUM"), ("CA", "O1^LIMS", "S1", "TUM")


def send(lab, message):
    """Give the reply's MSA-1, then its ERR-3 if it has one."""
    [reply] = answer(message if isinstance(message, bytes) else message.encode(), lab.context)
    return f"{field(reply, 'MSA.1')} {field(reply, 'ERR.3')}" if "\rERR|" in reply else field(reply, "MSA.1")


def states(lab):
    return [(order["accession"], order["state"]) for order in reversed(lab.items("orders"))]


def causes(caplog):
    return [record.cause for record in caplog.records if hasattr(record, "cause")]


@contextmanager
def listener(lab, **changes):
    lab.change_settings(**changes)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(listening(lab.context)) as port:
        yield port


@on_sqlite_only
def test_each_kind_of_order_message_gets_its_own_valid_acknowledgement(lab, tmp_path):
    for message, kind, code in [
        (order_message(NEW), "ORL", "AA"),
        (order_message(NEW, kind="ORM^O01^ORM_O01"), "ORR", "AA"),
        (order_message(NEW, header_end="|||AL|NE"), "ACK", "CA"),
        (order_message(("NW", "O2", "S2", "NONE")), "ORL", "AE"),
        (order_message(NEW, kind="ADT^A01^ADT_A01"), "ACK", "AR"),
    ]:
        [reply] = answer(message.encode(), lab.context)
        check_hl7(reply)
        assert [field(reply, place) for place in ("MSH.9", "MSA.1", "MSA.2", "MSH.5")] == [kind, code, "M1", "LIMS"]
    [order] = lab.items("orders")
    routing = [order[name] for name in ("placer_order", "placer_issuer", "patient_id", "patient_issuer")]
    assert routing == ["O1", "LIMS", "P-77", "GENERAL"]
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("genejury.db*"))
    assert b"P-77" in stored
    assert b"Testpatient" not in stored


def test_the_orders_of_one_message_are_stored_together_or_not_at_all(lab):
    assert send(lab, order_message(NEW, ("NW", "O2", "S2", "NONE"))) == "AE 103"
    assert states(lab) == []
    assert send(lab, order_message(NEW, ("NW", "O2", "S2", "TUM"))) == "AA"
    assert states(lab) == [("S1", "waiting"), ("S2", "waiting")]


def test_repeats_change_nothing_even_when_they_come_after_a_cancellation(lab):
    new, cancel = order_message(NEW), order_message(CANCEL, message_id="M2")
    assert [send(lab, message) for message in (cancel, new, new, cancel, new)] == ["AE 204", "AA", "AA", "AA", "AA"]
    assert states(lab) == [("S1", "cancelled")]
    assert [send(lab, message) for message in (order_message(NEW, message_id="M3"), cancel)] == ["AA", "AA"]
    assert send(lab, order_message(NEW, message_id="M4", patient="P-78")) == "AE 205"
    assert states(lab) == [("S1", "cancelled"), ("S1", "waiting")]


@on_sqlite_only
def test_a_cancellation_takes_only_the_order_that_it_names(lab):
    send(lab, order_message(NEW, ("NW", "O2", "S2", "TUM"), ("NW", "O3", "S3", "TUM"), ("NW", "O4", "O9", "TUM")))
    lab.profile("S3")
    lab.sign(lab.prediction_of(lab.order("S3")))
    for other in [("CA", "O2", "S1", "TUM"), ("CA", "O1", "S1", "OTHER"), ("CA", "", "", "TUM"), ("CA", "O9", "", "")]:
        assert send(lab, order_message(other)) == "AE 204"
    assert send(lab, order_message(CANCEL, patient="P-78")) == "AE 204"
    assert send(lab, order_message(("CA", "O3", "S3", "TUM"))) == "AE 206"
    assert send(lab, order_message() + "ORC|CA|O2\r") == "AA"
    assert [state for _, state in states(lab)] == ["waiting", "cancelled", "signed", "waiting"]


@on_sqlite_only
def test_messages_as_other_systems_write_them_give_the_same_order(lab):
    plain = order_message(("NW", "O1", "Sé\\T\\1", "TUM"))
    for number, message in enumerate(
        [
            plain.encode(),
            plain.replace("\r", "\r\n").encode(),
            plain.replace("\r", "\n").encode(),
            plain.replace("2.5.1", "2.3||||||8859/1").encode("latin-1"),
            plain.replace("2.5.1", "2.5.1||||||UTF8").encode(),
            plain.replace("|P|2.5.1", "||2.3").encode(),
            plain.replace("Tumour class", "Leuc\udce9mie").encode(errors="surrogateescape"),
            (plain + "SPM|1|||BM^Marrow\\blood\r").encode(),
            plain.replace("TUM^Tumour class^L", "^^^TUM^TUM").encode(),
            plain.replace("TUM^Tumour class^L", "0000-0^Tumour class^LN^TUM^^L").encode(),
            (order_message(("NW", "O1", "", "TUM")) + "SPM|1|^Sé\\T\\1&LAB\r").encode(),
            plain.replace("é", "\\XC3A9\\").encode(),
            plain.replace("Testpatient", "M\udcfcller").encode(errors="surrogateescape"),
            plain.translate(str.maketrans("|^~\\&", "!$*/@")).replace("/T/", "&").encode(),
            (order_message(("NW", "O1", "", "TUM")) + "SPM|1|Sé\\T\\1&LIMS^F7\r").encode(),
            (plain + "ORC|PR|O0\rOBR|1|O0|S0|OLD\r").encode(),
            (plain + "OBR|1|O0|S0|TUM" + "|" * 21 + "F\rOBX|1|ST|TUM||A\r").encode(),
            (plain.rstrip() + "|" * 21 + "P\r").encode(),
            (plain + "SPM|1|TUBE-1\rSPM|2|TUBE-2\r").encode(),
        ]
    ):
        assert send(lab, message.replace(b"M1", b"M%d" % number)) == "AA"
    assert states(lab) == [("Sé&1", "waiting")]


@on_sqlite_only
def test_the_sender_gets_the_acknowledgements_that_it_asks_for(lab):
    sound, faulty, unsupported = (NEW,), (("NW", "O2", "S2", "NONE"),), ()
    for modes, orders, wanted in [
        ("AL|AL", sound, ["ACK CA", "ORL AA"]),
        ("AL|AL", faulty, ["ACK CA", "ORL AE"]),
        ("AL|AL", unsupported, ["ACK CR"]),
        ("AL|NE", faulty, ["ACK CE"]),
        ("AL|", sound, ["ACK CA"]),
        ("NE|", sound, ["ORL AA"]),
        ("NE|", faulty, ["ORL AE"]),
        ("USA|ASCII", faulty, ["ORL AE"]),
        ("NE|AL", sound, ["ORL AA"]),
        ("NE|AL", unsupported, ["ACK AR"]),
        ("NE|NE", sound, []),
        ("NE|NE", faulty, []),
        ("ER|ER", sound, []),
        ("ER|ER", faulty, ["ORL AE"]),
        ("ER|SU", faulty, ["ACK CE"]),
        ("SU|SU", sound, ["ACK CA", "ORL AA"]),
    ]:
        message = order_message(*orders, kind="OML^O21" if orders else "ADT^A01", header_end=f"|||{modes}")
        replies = answer(message.encode(), lab.context)
        assert [f"{field(reply, 'MSH.9')} {field(reply, 'MSA.1')}" for reply in replies] == wanted, modes
    assert states(lab) == [("S1", "waiting")]
    assert answer(replies[0].encode(), lab.context) == []


@on_sqlite_only
def test_an_oml_o33_gives_each_specimen_its_own_orders(lab):
    specimens = "SPM|1|S1||BLD\rORC|NW|O1\rOBR|1|O1||TUM\rSPM|2|^S2||BLD\rSAC|||TUBE\rORC|NW|O2\rOBR|1|O2||TUM\r"
    [reply] = answer((order_message(kind="OML^O33^OML_O33") + specimens).encode(), lab.context)
    check_hl7(reply)
    assert "|ORL^O34^ORL_O34|" in reply
    assert [(order["accession"], order["placer_order"]) for order in lab.items("orders")] == [
        ("S2", "O2"),
        ("S1", "O1"),
    ]


def result_for(lab, message, accession, test_code="TUM"):
    """The segments of the result that answers the order, by name."""
    assert send(lab, message) == "AA"
    result = lab.attempt(f"predictions/{lab.result(accession, test_code=test_code)}/hl7", method="GET").text
    check_hl7(result)
    return {line[:3]: line.split("|") for line in result.splitlines()}


@on_sqlite_only
def test_every_identifier_goes_back_as_it_came(lab):
    lab.change_settings(hl7_accession_fields="SPM-2.2")
    message = order_message(patient="P-1^^^GENERAL&2.999.1&ISO^MR~000-00^^^^SS") + (
        "ORC|NW|O1^EPC^2.999.2^ISO||G7\rOBR|1|O1^EPC^2.999.2^ISO|F9^Beaker|0000-0^Class^LN^TUM^^L\r"
        "SPM|1|^S\\T\\1&Beaker||BLD^Blood\r"
    )
    result = result_for(lab, message.translate(str.maketrans("^&", "$@")), "S@1")
    assert result["PID"][3] == "P-1^^^GENERAL&2.999.1&ISO^MR"
    assert result["ORC"][2:] == ["O1^EPC^2.999.2^ISO", "F9^Beaker", "G7"]
    assert result["OBR"][2:5] == ["O1^EPC^2.999.2^ISO", "F9^Beaker", "0000-0^Class^LN^TUM^^L"]
    assert result["SPM"][2:] == ["^S@1&Beaker", "", "BLD^Blood"]


@on_sqlite_only
def test_orders_with_oids_or_a_fillers_specimen_id_are_answered_in_their_own_terms(lab, real_data):
    lab.post("test-codes/ER", {"model": "tumours"}, method="PUT")
    result = result_for(lab, (real_data / "inputs/order_with_oids/order.hl7").read_bytes(), "A39", "ER")
    assert (result["PID"][3], result["OBR"][2]) == ("P39^^^&1.2.3.4&ISO^MR", "O39^^1.2.3.5^ISO")
    bundle = lab.get(f"predictions/{lab.items('orders')[0]['prediction']}/fhir")
    report = bundle["entry"][0]["resource"]
    systems = [reference["identifier"]["system"] for reference in (report["subject"], *report["basedOn"])]
    assert systems == ["urn:oid:1.2.3.4", "urn:oid:1.2.3.5"]
    assert send(lab, (real_data / "inputs/order_filler_specimen/order.hl7").read_bytes()) == "AA"
    assert lab.items("orders")[0]["accession"] == "A40"


@on_sqlite_only
def test_idle_connections_make_way_for_the_next_sender(lab):
    def is_answered(connection):
        connection.sendall(START + order_message(NEW).encode() + END)
        return "MSA|AA" in read_frame(connection)

    with listener(lab, mllp_port=0) as port, ExitStack() as stack:

        def connect():
            return stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=60))

        busy, stalled = connect(), connect()
        stalled.sendall(START + b"MSH|")
        assert is_answered(busy)
        *_, last = (connect() for _ in range(MOST_CONNECTIONS - 2))
        assert is_answered(last)
        assert is_answered(busy)
        assert is_answered(connect())
        assert stalled.recv(1) == b""
        assert is_answered(busy)


@on_sqlite_only
def test_the_accession_can_be_pinned_to_one_field(lab):
    lab.change_settings(hl7_accession_fields="SPM-2")
    assert send(lab, order_message(NEW)) == "AE 101"
    assert send(lab, order_message(NEW) + "SPM|1|TUBE-1\r") == "AA"
    assert states(lab) == [("TUBE-1", "waiting")]


@on_sqlite_only
def test_a_faulty_message_is_refused_with_its_fault(lab):
    sound = order_message(NEW)
    for message, reply in [
        ("", "AE 102"),
        ("MSH|", "AE 102"),
        (sound.replace("|P|", "|T|"), "AR 202"),
        (sound.replace("2.5.1", "3"), "AR 203"),
        (sound.replace("M1", ""), "AE 101"),
        (sound.replace("NW", "XO"), "AE 103"),
        (sound.replace("S1", "S\\Z\\1"), "AE 102"),
        (sound.replace("S1", "S\\X00\\1"), "AE 102"),
        (sound.replace("S1", "Sé").encode("latin-1"), "AE 102"),
        (sound + "N\r" * 100_000, "AE 102"),
        (order_message(), "AE 100"),
        (sound + sound, "AE 100"),
        (sound + "PID|2||P-78\r", "AE 100"),
        (sound.replace("S1", "") + "SPM|1|T1\rSPM|2|T2\r", "AE 100"),
    ]:
        assert send(lab, message) == reply, message[:300]
    assert states(lab) == []


@on_sqlite_only
def test_a_damaged_message_is_never_taken_for_a_fault_of_the_service(lab):
    sound = order_message(NEW, CANCEL).encode()

    @given(st.integers(0, len(sound)), st.integers(0, 9), st.binary(max_size=3) | st.sampled_from([b"|", b"\\", b"\r"]))
    @settings(max_examples=200)
    def damage(start, length, filler):
        replies = answer(sound[:start] + filler + sound[start + length :], lab.context)
        assert "ERR|||207" not in "".join(replies)

    damage()


def test_with_no_database_an_order_is_not_acknowledged(tmp_path):
    context = Context(Settings(), Database(f"sqlite:///{tmp_path / 'no-tables.db'}"))
    [reply] = answer(order_message(NEW).encode(), context)
    context.database.close()
    assert (field(reply, "MSA.1"), field(reply, "ERR.3")) == ("AR", "207")


@given(st.text(st.characters(codec="utf-8") | st.sampled_from('|^~\\&"\r\n\x0b\x1c\x85')))
def test_any_text_comes_back_from_a_field_as_it_went_in(text):
    _, note = parse(f"MSH|^~\\&|\rNTE|1|{escape(text)}|end".encode())
    assert (note.get(2), note.get(3)) == (text, "end")


@on_sqlite_only
def test_the_listener_takes_split_joined_and_large_messages(lab, caplog):
    def padded(accession, size):
        return order_message(("NW", accession, accession, "TUM")) + "OBX|1|ED|PDF||" + "A" * size

    with listener(lab, mllp_port=0) as port:
        with MLLPClient("127.0.0.1", port) as client:
            assert b"MSA|AA|M1" in client.send_message(order_message(NEW))
        with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
            for message, code in [(padded("S2", 3 * LARGEST_MESSAGE), "AE"), (padded("S3", 2**20), "AA")]:
                connection.sendall(START + message.encode() + END + b"\r\n")
                assert f"MSA|{code}|M1" in read_frame(connection)
            connection.sendall(START + padded("S4", 0).encode() + END + START + padded("S5", 0).encode() + END[:1])
            assert "MSA|AA" in read_frame(connection)
            connection.sendall(END[1:] + START + padded("S6", 0).encode())
            assert "MSA|AA" in read_frame(connection)
        with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
            connection.sendall(b"POST / HTTP/1.1\r\n\r\n" + START + padded("S7", 0).encode() + END)
            assert read_frame(connection) == ""
        eventually(lambda: any("went unanswered" in cause for cause in causes(caplog)))
    assert "What was sent is not an MLLP frame." in causes(caplog)
    assert [accession for accession, _ in states(lab)] == ["S1", "S3", "S4", "S5"]


@on_sqlite_only
def test_the_listener_is_off_by_default_and_can_demand_a_certificate(lab, certificates, caplog):
    with listener(lab) as port:
        assert (port, lab.context.settings.mllp_host) == (None, "127.0.0.1")
    with pytest.raises(ValidationError, match="GENEJURY_MLLP_CERTIFICATE"):
        Settings(mllp_client_ca=certificates.ca)
    with listener(lab, mllp_port=0, mllp_certificate=certificates.own, mllp_client_ca=certificates.ca) as port:
        for tls in [None, certificates.anonymous, certificates.stranger]:
            with suppress(OSError, UnicodeError):
                exchange(port, order_message(NEW), tls=tls)
        assert states(lab) == []
        eventually(lambda: len(causes(caplog)) == 3)
        assert "PEER_DID_NOT_RETURN_A_CERTIFICATE" in causes(caplog)
        assert "MSA|AA" in exchange(port, order_message(NEW), tls=certificates.client)


def test_a_listener_that_cannot_start_says_why(receiver, certificates):
    with pytest.raises(InputError, match="in use"):
        check_listener(Settings(mllp_port=receiver.port))
    with pytest.raises(InputError, match="private key"):
        check_listener(Settings(mllp_port=0, mllp_certificate=certificates.ca))
