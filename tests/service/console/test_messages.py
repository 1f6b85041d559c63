import pytest

from genejury_app.console.messages import for_browser
from tests.service.helpers import on_sqlite_only, refusal


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("The limit is 5 (GENEJURY_MAX_SAMPLES). Send less.", "The limit is 5. Send less."),
        ("GENEJURY_EXPORT_FOLDER is not set.", "the server's setting “export folder” is not set."),
        ("State it (--decimal point or --decimal comma).", "State it (see “Decimal mark” in the form)."),
        ("It needs a `validation_cohort`.", "It needs a validation cohort."),
        (
            "code: String should match pattern '^[a-z']+$'",
            "Code: It has a character or a length that is not allowed here",
        ),
        ("counts: sample 'a--b' is empty; id: 7", "counts: sample 'a--b' is empty; id: 7"),
    ],
)
def test_a_message_names_fields_and_not_options(message, reworded):
    assert for_browser(message) == reworded


@on_sqlite_only
def test_refusals_in_the_console_are_reworded(visitor):
    scripted = {"Accept": "application/problem+json"}
    response = visitor.become("admin").attempt("/admin/accounts/admin/keys", days="0", headers=scripted)
    assert refusal(response, 422).startswith("Form id: This must be filled in; Days until it expires: It should be")
    for address in "/models/none", "/train/cohorts/none", "/train/trainings/none":
        assert "/v1" not in visitor.client.get(address).text
