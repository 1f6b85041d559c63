"""The guide's examples are what the code accepts and writes."""

import json
import re
import shlex
from pathlib import Path

from genejury_app.cases.schemas import Release
from genejury_app.lims.formats.fhir import write_fhir
from genejury_app.lims.formats.files import write_csv, write_senaite
from genejury_app.lims.formats.oru import write_oru
from genejury_app.lims.formats.webhook import write_webhook
from genejury_app.lims.hl7.orders import answer
from genejury_app.registry.service import add_version
from tests.service.helpers import on_sqlite_only
from tests.service.lims.validators import check_hl7

DOCS = Path(__file__).parents[3] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / f"{page}.md").read_text(), re.DOTALL)


def hl7_examples():
    return [block.replace("\n", "\r") for block in blocks("lims-hl7", "hl7")]


def without_time_and_id(reply):
    return [part for number, part in enumerate(reply.split("|")) if number not in {6, 9}]


def test_every_format_shows_one_release_as_the_code_writes_it():
    event, entry = map(json.loads, blocks("lims-formats", "json"))
    release = Release.model_validate(event["data"])
    assert json.loads(write_webhook(release)) == event
    assert json.loads(write_fhir(release))["entry"][1] == entry
    assert [write_csv([release]), write_senaite([release], "LEUK")] == blocks("lims-formats", "csv")
    *_, called, refused = hl7_examples()
    assert write_oru(release) == called

    code, message = re.search(r"No class \((\w+)\): (.*?)\r", refused).groups()
    refusal = {"outcome": "qc_failed", "code": 93, "reasons": [{"code": code, "message": message}]}
    refusal |= dict.fromkeys(["call", "probability", "votes", "fired_rule", "comment"])
    assert set(refused.splitlines()) < set(write_oru(Release.model_validate(event["data"] | refusal)).splitlines())


@on_sqlite_only
def test_the_requests_and_the_order_are_accepted(new_lab, database, model, receiver):
    with database.write() as connection:
        add_version(connection, "leukemia", model, by="train")
    lines = "".join(blocks("lims", "console")).replace("mllp://lims.example.org:2575", receiver.address).splitlines()
    *set_up, order_by_rest = [shlex.split(line) for line in lines if line.startswith("curl")]

    def run(words):
        [path] = [word.removeprefix("$API/") for word in words if word.startswith("$API/")]
        body = json.loads(words[-1]) if "--json" in words else None
        return new_lab.post(
            path, body, method=words[words.index("-X") + 1] if "-X" in words else "POST" if body else "GET"
        )

    for words in set_up:
        run(words)
    order, accepted, refused, *_ = hl7_examples()
    check_hl7(order)
    for message, reply in [(order, accepted), (order.replace("LEUK", "LEUX"), refused)]:
        assert without_time_and_id(*answer(message.encode(), new_lab.context)) == without_time_and_id(reply)
    assert run(order_by_rest)["patient_id"] == "P-77"


@on_sqlite_only
def test_each_recipes_destination_is_accepted(new_lab):
    new_lab.post("test-codes/LEUK", {"model": "tumours"}, method="PUT")
    recipes = [json.loads(block) for block in blocks("lims-receivers", "json")]
    assert [new_lab.post("destinations", recipe)["name"] for recipe in recipes] == [each["name"] for each in recipes]
    assert {recipe["format"] for recipe in recipes} == {"senaite-api", "senaite", "fhir", "hl7"}
