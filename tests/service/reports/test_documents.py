import re
from dataclasses import replace
from io import BytesIO

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pypdf import PdfReader

import genejury
from genejury.bundle.validation import DifferentialFigures, Rate
from genejury.results import Reason
from genejury_app.cases.schemas import LONGEST_REMARK, Release
from genejury_app.reports.documents import write_document
from genejury_app.reports.dossier import Dossier
from genejury_app.reports.sample import SampleReport
from genejury_app.reports.standing import Standing
from genejury_app.reports.wording import exact_percent, measure, probability
from tests.service.console.visitor import pages_of, text_of
from tests.synthetic import related_cohort, synthetic_cohort

HOSTILE = ["<b>x</b>", "острый лейкоз", r"$\frac$ #[a] *b*", "子宫 & 'q'", "a\x07b\u202ec", "long_" * 20]
FOURTEEN = [*HOSTILE, *(f"Carcinoma of organ number {number}, not otherwise specified" for number in range(8))]


def report_on(model, expression, **changes):
    profile = model.align(expression[:1])
    result = model.judge(profile)[0].model_copy(update=changes)
    return SampleReport(result=result, profile=profile, model=model, model_name="tumours.gjb")


def both_texts(report):
    return text_of(write_document(report, "html").decode()), " ".join(pages_of(write_document(report, "pdf")))


@pytest.fixture(scope="module")
def fourteen():
    expression, labels = synthetic_cohort(classes=FOURTEEN, per_class=4, genes=150)
    return genejury.train(expression, labels), expression


def test_a_report_gives_the_results_own_evidence_in_both_formats(model, samples):
    report = report_on(model, samples[0])
    result = report.result
    [rule] = result.efunn.fired_rules
    evidence = [
        "Called · Research use only A",
        f"Its probability is {probability(result.probabilities['A'])}",
        "Differential Class Probability A",
        f"The genes that decided: A against {result.evidence.against_class}",
        f"small gene panels ({model.classifier.pooling.weights['melm']:.0%})",
        f"A {result.melm.weight:.0%} {model.validation.methods['melm'].accuracy.value:.0%}",
        *(f"{each.gene} {each.level}" for each in rule.conditions),
        ", ".join(result.melm.panel),
        f"{result.novelty:.2f} (no call above {model.classifier.novelty.atypical:.2f}",
    ]
    for text in both_texts(report):
        assert [words for words in evidence if words not in text] == []


def test_votes_dissent_and_a_rule_that_did_not_fire_are_told_as_they_are(model, samples):
    report = report_on(model, samples[0])
    result = report.result
    result.committee.members, result.committee.call = ["B", None, "A", "B"], "B"
    result.efunn.call, result.efunn.fired_rules[0].within_field = None, False
    text = text_of(write_document(report, "html").decode())
    assert "Their votes: B 2, A 1, abstained 1." in text
    assert "Not every method agrees. The committee leans to B. EFuNN is undecided." in text
    assert "The nearest fuzzy rule, which did not fire" in text


def test_a_sample_with_no_call_never_looks_called(model, samples):
    unsure = Reason(code="not_sure", message="Not sure.", value=0.7498, threshold=0.75)
    indeterminate = report_on(model, samples[0], outcome="indeterminate", call=None, reasons=[unsure])
    markup = write_document(indeterminate, "html").decode().partition("<body")[2]
    assert "No call Not sure. The highest probability is 74.98%; the limit is 75.00%." in text_of(markup)
    assert "None of these is a call" in markup
    assert not re.search(r'<strong>A<|class="[^"]*good', markup)
    for expression in synthetic_cohort(tissue=1)[0], samples[0] * 0:
        for text in both_texts(report_on(model, expression)):
            assert "No call" in text
            assert not re.search(r"Called|leans to|THEN|\d%", text)


def test_a_sample_with_too_little_tumour_gets_no_differential_of_tumours(model, samples):
    reasons = [Reason(code=code, message=f"{code}.") for code in ("too_little_tumour", "mixture", "not_sure")]
    report = report_on(model, samples[0], outcome="indeterminate", call=None, reasons=reasons)
    for text in both_texts(report):
        assert "No call: too little tumour too_little_tumour. What next. Repeat on material" in text
        assert not re.search(r"Differential|Leans to|weighed most", text)


def test_a_calls_differential_is_shown_with_the_record_of_calls_alone(model, samples):
    figures = DifferentialFigures(
        holds_truth=Rate.of(28, 30), holds_truth_without_call=Rate.of(10, 10), mean_length_without_call=2
    )
    validated = replace(model, validation=model.validation.model_copy(update={"differential": figures}))
    assert "18 of 20 samples with a call" in text_of(write_document(report_on(validated, samples[0]), "html").decode())


def test_a_family_without_a_class_leads_the_report_with_its_own_record():
    expression, labels = related_cohort()
    model = genejury.train(expression, labels, families={"A": "AB", "B": "AB", "AB": "ABC", "C": "ABC"})
    untaught = report_on(model, related_cohort(classes={"new": ("AB", "ABC")}, seed=1)[0])
    for text in both_texts(untaught):
        assert "Family AB, no class The family holds A, B, and is part of ABC." in text
        assert "results with this family and no class" in text
        assert f"{untaught.result.reasons[0].genes[0].name} Weak marker" in text


def test_fourteen_classes_with_hostile_names_fit_one_page_as_text(fourteen):
    model, expression = fourteen
    report = report_on(model, expression.set_axis([f"{'W' * 250}{n}" for n in range(len(expression))]))
    [page] = pages_of(write_document(report, "pdf"))
    assert "others" in page
    dossier = Dossier(model=model, model_name="m", file_stem="m")
    for text in page, *both_texts(dossier):
        for name in [*HOSTILE[:3], "a[U+0007]b[U+202E]c"]:
            assert name in text
        assert re.search(r"(子宫|\[U\+5B50\]\[U\+5BAB\]) & 'q'", text)


def test_the_longest_comment_leaves_fourteen_classes_on_one_page(fourteen):
    remark = ("The morphology and the stains agree with this call. " * 40)[:LONGEST_REMARK]
    release = Release.model_construct(test_name="Tumour type", comment=remark, reason="Wrong block.", order=None)
    report = replace(report_on(*fourteen), standing=Standing("corrected", "Signed out by ada.", release))
    [page] = pages_of(write_document(report, "pdf"))
    assert page.count("stains") == remark.count("stains")


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("too_many_zeros", "The share that is not zero is 25.0%; the limit is 50.0%."),
        ("looks_logged", "The highest value is 0.25; the limit is 0.50."),
        ("hangs_on_missing_genes", "What next. Send the profile again with its missing genes"),
        ("no_signal", "a repeat will not help"),
        ("not_sure", "A repeat on material with more tumour"),
    ],
)
def test_a_reason_names_its_number_and_its_own_cure(model, samples, code, words):
    reasons = [Reason(code=code, message="", value=0.25, threshold=0.5)]
    report = report_on(model, samples[0], outcome="indeterminate", call=None, reasons=reasons)
    assert words in text_of(write_document(report, "html").decode())


def test_documents_need_nothing_from_elsewhere(model, samples):
    for report in report_on(model, samples[0]), Dossier(model=model, model_name="m", file_stem="m"):
        markup = write_document(report, "html").decode()
        assert set(re.findall(r'(?:src|href)="([^;"]*)', markup)) == {"data:image/svg+xml"}
        assert not re.search(r"<script|url\(|@import", markup)
        metadata = PdfReader(BytesIO(write_document(report, "pdf"))).xmp_metadata
        assert (metadata.pdfaid_part, metadata.pdfaid_conformance) == ("2", "B")


@settings(max_examples=10)
@given(st.text(min_size=1, max_size=60))
@example("#\u20e9")  # DejaVu has the sign, and lacks its mark.
def test_any_sample_id_can_be_typeset(model, samples, sample):
    report = report_on(model, samples[0] * 0, sample=sample)
    assert len(pages_of(write_document(report, "pdf"))) == 1
    assert re.fullmatch(r"\w*[\w~-]+", report.file_stem)


@pytest.mark.parametrize("method", ["committee", "efunn", "melm"])
def test_a_model_of_one_method_and_no_validation_says_so(method, samples):
    recipe = genejury.Recipe.from_toml(f"[{method}]")
    model = genejury.train(*synthetic_cohort(), recipe=recipe, validate=False)
    text = text_of(write_document(report_on(model, samples[0]), "html").decode())
    shown = {"committee": "votes", "efunn": "fuzzy rule", "melm": "gene panel"}
    assert [name for name, words in shown.items() if words in text] == [method]
    assert "This model has not been validated" in text
    assert "Not validated." in both_texts(Dossier(model=model, model_name="m", file_stem="m"))[1]


def test_the_dossier_shows_the_validations_own_figures(model):
    confusion = dict(model.validation.confusion)
    confusion["B"] = confusion["B"].model_copy(update={"calls": {"A": 3, "B": 7, "C": 0}, "refusals": {"qc_failed": 2}})
    validation = model.validation.model_copy(update={"confusion": confusion, "cautions": ["Mind the batch."]})
    called = validation.outcomes["called"]
    named = replace(model, validation=validation, gene_names={model.rules()[0].conditions[0].gene: "Zyxin"})
    for text in both_texts(Dossier(model=named, model_name="m", file_stem="m")):
        assert "Zyxin is" in text
        assert "B 3 7 · 2" in text
        assert "Mind the batch." in text
        assert f"{called.count} of 36 {called.value:.1%} ({100 * called.low:.0f}\N{EN DASH}{called.high:.0%})" in text


def test_numbers_claim_neither_certainty_nor_a_tie():
    assert [probability(share) for share in (1, 0.9996, 0.5, 0)] == [">99.9%", ">99.9%", "50.0%", "<0.1%"]
    assert [exact_percent(share) for share in (0.995, 0.57)] == ["99.5%", "57%"]
    barely = Reason(code="unlike_cohort", message="", value=1.0004, threshold=1)
    assert measure(barely) == "Its novelty is 1.0004; the limit is 1.0000."
