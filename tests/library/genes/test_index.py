import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genejury import InputError, Reading, read_hgnc
from genejury.data.genes import GeneIndex, tidy_genes
from genejury.data.genes.ids import stable_id

TP53, CRLF2 = "ENSG00000141510", "ENSG00000205755"
HGNC = f"""hgnc_id\tsymbol\tstatus\talias_symbol\tprev_symbol\tentrez_id\tensembl_gene_id
HGNC:11998\tTP53\tApproved\t"p53|LFS1"\t\t7157\t{TP53}
HGNC:12766\tNSD2\tApproved\t"MMSET|TRX5"\tWHSC1\t7468\t
HGNC:7133\tKMT2D\tApproved\tMLL4\tMLL2\t8085\t
HGNC:15840\tKMT2B\tApproved\t"MLL2|MLL4|TP53"\t\t9757\t
HGNC:1\tGONE\tEntry Withdrawn\tWHSC1\t\t\t
"""
CUSTOM_DOWNLOAD = "Approved symbol\tPrevious symbols\tNCBI Gene ID(supplied by NCBI)\nNSD2\tOLD1, WHSC1\t7468\n"


@pytest.fixture(scope="module")
def hgnc(tmp_path_factory):
    path = tmp_path_factory.mktemp("hgnc") / "hgnc.txt"
    path.write_text(HGNC)
    return read_hgnc(path)


def sample(*rows):
    genes, values = zip(*rows, strict=True)
    return Reading(samples=("S1",), genes=genes, values=np.array([values], dtype=float))


def aligned(genes, *rows, hgnc=None):
    """The values in the model's order, with None for a missing one, and the notes. Both for either row order."""
    profiles, backwards = (GeneIndex(genes, hgnc).align(sample(*order)) for order in (rows, rows[::-1]))
    np.testing.assert_array_equal(profiles.values, backwards.values)
    return [None if np.isnan(value) else value for value in profiles.values[0]], " ".join(profiles.details[0].notes)


@pytest.mark.parametrize(
    ("gene", "stable"),
    [
        (f"{TP53}.9", TP53),
        (f"{TP53}.18", TP53),
        (f"{TP53}.18_2_PAR_Y", TP53),
        ("ENSMUST00000108658.4", "ENSMUST00000108658"),
        ("NM_000546.5", "NM_000546"),
        ("AC004556.3", "AC004556.3"),
        ("NM_023928.4_at", "NM_023928.4_at"),
    ],
)
def test_only_accessions_lose_their_version(gene, stable):
    assert stable_id(gene) == stable
    assert aligned([stable], (gene, 40))[0] == [40]


def test_the_par_y_copy_never_counts_beside_its_gene():
    assert aligned([CRLF2], (f"{CRLF2}.12", 900), (f"{CRLF2}.12_PAR_Y", 0))[0] == [900]
    assert aligned([CRLF2], (f"{CRLF2}.12", -2), (f"{CRLF2}.12_PAR_Y", 0))[0] == [-2]


def test_a_duplicate_gene_takes_its_highest_value_with_a_note():
    values, notes = aligned(["CD99", "MYC"], ("CD99", 10), ("MYC", 5), ("CD99", 30), ("CD99", np.nan))
    assert values == [30, 5]
    assert "duplicate genes: 'CD99'" in notes


@pytest.mark.parametrize("date", ["1-Mar", "01-MAR", "Mar-01", "1. Mrz", "2022-03-01", "3/1/2022", "44621"])
def test_a_name_that_became_a_date_is_flagged_and_never_guessed(date, hgnc):
    rows = (date, 5), ("TP53", 40), ("SEPT9", 80)
    values, notes = aligned(["MARCH1", "TP53", "SEPT9"], *rows, hgnc=hgnc)
    assert values == [None, 40, 80]
    assert f"dates, and guessed none: {date!r}" in notes
    assert tidy_genes(sample(*rows)).genes == ("TP53", "SEPT9")


def test_numbered_genes_are_not_dates():
    assert tidy_genes(sample(("44621", 1), ("7157", 2))).genes == ("44621", "7157")


@pytest.mark.parametrize(
    ("model", "given"),
    [("WHSC1", "NSD2"), ("NSD2", "WHSC1"), ("WHSC1", "MMSET"), ("TP53", f"{TP53}.9"), (TP53, "TP53"), ("TP53", "7157")],
)
def test_hgnc_ties_a_genes_names_and_the_mapping_is_recorded(model, given, hgnc):
    values, notes = aligned([model], (given, 300), hgnc=hgnc)
    assert values == [300]
    assert f"{stable_id(given)} as {model}" in notes
    assert aligned([model], (given, 300))[0] == [None]


@pytest.mark.parametrize("given", ["hla-a", "HLA.A", "HLA-A|3105", "HLA-A (3105)", f"{TP53}.3_HLA-A"])
def test_another_spelling_or_a_compound_id_matches_without_hgnc(given):
    assert aligned(["HLA-A"], (given, 7))[0] == [7]


@pytest.mark.parametrize(
    ("model", "given"),
    [(["KMT2D"], ["MLL2"]), (["MLL4"], ["KMT2B"]), (["NSD2"], ["MMSET", "TRX5"]), (["WHSC1", "MMSET"], ["NSD2"])],
)
def test_an_ambiguous_name_is_never_guessed(model, given, hgnc):
    values, notes = aligned(model, *((gene, 1) for gene in given), hgnc=hgnc)
    assert values == [None] * len(model)
    assert "ambiguous" in notes


def test_a_genes_own_name_outranks_any_alias(hgnc):
    assert aligned(["KMT2B"], ("TP53", 1), hgnc=hgnc)[0] == [None]
    assert aligned(["WHSC1"], ("NSD2", 1), ("MMSET", 2), hgnc=hgnc)[0] == [1]
    assert aligned(["WHSC1"], ("NSD2", 1), ("WHSC1", 2), hgnc=hgnc)[0] == [2]


def test_probe_numbers_are_not_taken_for_entrez_ids(hgnc):
    assert aligned(["TP53"], ("7157", 1), ("7158", 2), ("7159", 3), hgnc=hgnc)[0] == [None]


def test_when_few_genes_match_both_kinds_of_id_are_named():
    notes = aligned(["TP53", "MYC"], (TP53, 40))[1]
    assert "The model has gene symbols" in notes
    assert "the input has Ensembl gene IDs" in notes


def test_hgnc_is_read_in_either_layout_and_nothing_else_is(tmp_path):
    (tmp_path / "custom.txt").write_text(CUSTOM_DOWNLOAD)
    (tmp_path / "other.txt").write_text("gene\tS1\nTP53\t1\n")
    custom = read_hgnc(tmp_path / "custom.txt")
    assert custom.candidates("WHSC1") == custom.candidates("7468") == {"NSD2"}
    with pytest.raises(InputError, match="not an HGNC table"):
        read_hgnc(tmp_path / "other.txt")


@pytest.mark.parametrize(
    ("samples", "genes", "values", "message"),
    [
        (("S1",), ("TP53",), [[np.inf]], "infinite"),
        (("S1",), ("MYC",), [[-1e39]], "too large"),
        (("S1", "S1"), ("TP53",), [[1], [2]], "Duplicate"),
        (("S1",), ("TP53",), [[1, 2]], "one value for each gene"),
        (("TP53",), ("S1",), [[1]], "swapped"),
    ],
)
def test_an_unusable_reading_is_refused(samples, genes, values, message):
    with pytest.raises(InputError, match=message):
        GeneIndex(["TP53"]).align(Reading(samples=samples, genes=genes, values=np.array(values, dtype=float)))


def test_a_transposed_frame_is_recognised_though_its_ids_have_versions():
    with pytest.raises(InputError, match="swapped"):
        GeneIndex(["ENSG00000141510"]).align(Reading(samples=("ENSG00000141510.9",), genes=("S1",), values=np.eye(1)))


def test_tidying_keeps_calls_in_step_with_the_genes():
    genes = (f"{TP53}.1", "CD99", "", "__no_feature", "CD99")
    present = np.array([[False, False, True, True, True]])
    tidy = tidy_genes(Reading(samples=("S1",), genes=genes, values=np.arange(5.0)[None], present=present))
    assert (tidy.genes, tidy.values.tolist(), tidy.present.tolist()) == ((TP53, "CD99"), [[0, 4]], [[False, True]])


def test_tidying_unites_two_names_only_where_no_sample_has_both(hgnc):
    values = np.array([[1, np.nan, 5, 6], [np.nan, 2, 7, 8]])
    tidy = tidy_genes(Reading(samples=("a", "b"), genes=("WHSC1", "NSD2", "TP53", "p53"), values=values), hgnc)
    assert (tidy.genes, tidy.values.tolist()) == (("NSD2", "TP53", "p53"), [[1, 5, 6], [2, 7, 8]])


IDS = ["A", "a", "B", "B ", " C", TP53, f"{TP53}.2", f"{TP53}.2_PAR_Y", f"{CRLF2}_PAR_Y", "1-Mar", "44621", "NA", "__x"]


@given(genes=st.lists(st.sampled_from(IDS), min_size=1, max_size=12), seed=st.integers(0, 99))
def test_a_samples_values_depend_on_neither_the_batch_nor_the_order_and_match_trainings(genes, seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((3, len(genes))) < 0.2, np.nan, rng.normal(size=(3, len(genes))))
    batch = Reading(samples=("x", "y", "z"), genes=tuple(genes), values=np.asfortranarray(values))
    tidy = tidy_genes(batch)
    index, order = GeneIndex(tidy.genes), rng.permutation(len(genes))
    alone = Reading(samples=("y",), genes=tuple(genes[position] for position in order), values=values[[1]][:, order])
    together = index.align(batch).values
    assert together.dtype == np.float32
    assert together.flags.c_contiguous
    np.testing.assert_array_equal(together, tidy.values.astype(np.float32))
    np.testing.assert_array_equal(index.align(alone).values[0], together[1])


def test_profiles_do_not_change_when_the_callers_array_is_used_again():
    values = np.ones((1, 2), np.float32)
    profiles = GeneIndex(["A", "B"]).align(Reading(samples=("S1",), genes=("A", "B"), values=values))
    values[:] = 2
    assert profiles.values.tolist() == [[1, 1]]


def test_a_probe_of_several_genes_is_matched_only_if_one_of_the_models_fits():
    assert aligned(["DDR1", "MYC"], ("DDR1 /// MIR4640", 7), ("MYC", 2))[0] == [7, 2]
    for rows in ([("DDR1 /// MYC", 7)], [("DDR1 /// MYC", 7), ("MYC", 2)], [("DDR1 /// A", 7), ("DDR1 /// B", 1)]):
        values, notes = aligned(["DDR1", "MYC"], *rows)
        assert values[0] is None
        assert "ambiguous gene names: 'DDR1 /// " in notes
