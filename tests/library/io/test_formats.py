import pytest

from genejury import InputError, ReadOptions, read
from tests.library.io.helpers import cells, model_of, notes

GCT = "#1.2\t\t\t\n2\t2\t\t\nName\tDescription\t1\t2\n1_at\tTP53\t1\t2\n2_at\tMYC\t3\t\n"
GCT_13 = "#1.3\n2\t2\t1\t2\nid\trank\t1\t2\nage\tna\t61\t47\nclass\tna\tA\tB\n1_at\t9\t1\t2\n2_at\t8\t3\tNaN\n"
RES = "Description\tAccession\t1\t\t2\n\tscan\t\tscan\n2\np53\t1_at\t1\tP\t2\tA\n\t2_at\t3\tM\t\tA\n"
GEO = (
    '!Series_title\t"A study"\n\n!Sample_title\t"x"\t"y"\n!series_matrix_table_begin\n"ID_REF"\t"1"\t"2"\n'
    '"1_at"\t1\t2\n"2_at"\t3\tnull\n!series_matrix_table_end\n'
)
FEATURECOUNTS = "Geneid,Chr,Start,End,Strand,Length,a.bam\nTP53,17,1,900,-,900,40\nMYC,8;8,1;5,3;9,+;+,7,60\n"
HTSEQ = "TP53\t40\nMYC\t60\n__no_feature\t9000\n__ambiguous\t3\n"
STAR = "N_unmapped\t1\t1\t1\nN_noFeature\t5\t90\t7\nENSG00000141510\t88\t2\t86\n"
GDC = (
    "# gene-model: GENCODE v36\ngene_id\tgene_name\tgene_type\tunstranded\tstranded_first\tstranded_second\t"
    "tpm_unstranded\tfpkm_unstranded\tfpkm_uq_unstranded\nN_unmapped\t\t\t9\t9\t9\t\t\t\n"
    "ENSG00000141510.18\tTP53\tprotein_coding\t88\t2\t86\t1.5\t2.5\t3.5\n"
)
SALMON = "Name\tLength\tEffectiveLength\tTPM\tNumReads\nTP53\t900\t700.1\t1.5\t40.37\n"
KALLISTO = "target_id\tlength\teff_length\test_counts\ttpm\nTP53\t900\t700.1\t40.37\t1.5\n"
RSEM = (
    "gene_id\ttranscript_id(s)\tlength\teffective_length\texpected_count\tTPM\tFPKM\n"
    "TP53\tNM_1,NM_2\t900\t700.1\t40.37\t1.5\t2.5\n"
)
STRINGTIE = "Gene ID\tReference\tStrand\tStart\tEnd\tCoverage\tFPKM\tTPM\nTP53\t17\t-\t1\t9\t7.5\t2.5\t1.5\n"
CUFFLINKS = "tracking_id\tlength\tFPKM\tFPKM_conf_lo\tFPKM_conf_hi\tFPKM_status\nTP53\t-\t2.5\t1\t3\tOK\n"
RCC = (
    "<Header>\nFileVersion,1.7\n</Header>\n\n<Sample_Attributes>\nID,007\n</Sample_Attributes>\n\n"
    "<Lane_Attributes>\nID,4\n</Lane_Attributes>\n\n<Code_Summary>\nCodeClass,Name,Accession,Count\n"
    "Endogenous,TP53,NM_1,40\nPositive,POS_A(128),ERCC_1,9000\nHousekeeping,ACTB,NM_2,60\n</Code_Summary>\n"
)
ARRAY = {"1": {"1_at": 1, "2_at": 3}, "2": {"1_at": 2, "2_at": None}}

FORMATS = [
    (GCT, "gct", None, ARRAY),
    (GCT_13, "gct", None, ARRAY),
    (RES, "res", None, ARRAY),
    (GEO, "geo", None, ARRAY),
    (FEATURECOUNTS, "featurecounts", "counts", {"a": {"TP53": 40, "MYC": 60}}),
    (HTSEQ, "htseq", "counts", {"S1": {"TP53": 40, "MYC": 60}}),
    (STAR, "star", "counts", {"S1": {"ENSG00000141510": 88}}),
    (GDC, "gdc", "counts", {"S1": {"ENSG00000141510.18": 88}}),
    (SALMON, "salmon", "tpm", {"S1": {"TP53": 1.5}}),
    (KALLISTO, "kallisto", "tpm", {"S1": {"TP53": 1.5}}),
    (RSEM, "rsem", "tpm", {"S1": {"TP53": 1.5}}),
    (STRINGTIE, "stringtie", "tpm", {"S1": {"TP53": 1.5}}),
    (CUFFLINKS, "cufflinks", "fpkm", {"S1": {"TP53": 2.5}}),
    (RCC, "rcc", "counts", {"007": {"TP53": 40, "ACTB": 60}}),
]


@pytest.mark.parametrize(("text", "name", "unit", "expected"), FORMATS, ids=[entry[1] for entry in FORMATS])
def test_a_format_is_known_by_its_content_with_any_line_ends_and_delimiter(write, text, name, unit, expected):
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n"), text.replace("\t", ";")):
        reading = read(write(saved, "S1.txt"))
        assert (reading.format, reading.unit, cells(reading)) == (name, unit, expected)


def test_res_calls_come_with_the_values(write):
    assert read(write(RES)).present.tolist() == [[True, True], [False, False]]


@pytest.mark.parametrize(
    ("text", "model_unit", "column", "unit", "value"),
    [
        (SALMON, "counts", "NumReads", "counts", 40.37),
        (KALLISTO, "log2_cpm", "est_counts", "counts", 40.37),
        (SALMON, "fpkm", "TPM", "tpm", 1.5),
        (RSEM, "log2_fpkm", "FPKM", "fpkm", 2.5),
        (STAR, "linear", "unstranded", "counts", 88),
        (GDC, "tpm", "tpm_unstranded", "tpm", 1.5),
        (STAR, "counts", "unstranded", "counts", 88),
    ],
)
def test_the_value_column_fits_the_models_unit_and_is_named(write, text, model_unit, column, unit, value):
    reading = read(write(text), model=model_of("TP53", unit=model_unit))
    assert (reading.unit, reading.values.item()) == (unit, value)
    assert f"from column {column!r}" in notes(reading)


def test_the_callers_column_or_unit_outranks_the_models(write):
    model = model_of("TP53", unit="tpm")
    assert read(write(SALMON), options=ReadOptions(unit="counts"), model=model).values.item() == 40.37
    assert read(write(STAR), options=ReadOptions(columns=["stranded_second"]), model=model).values.item() == 86


def test_a_stated_unit_may_rescale_the_formats_own_but_not_contradict_it(write):
    assert read(write(SALMON), options=ReadOptions(unit="log2_tpm")).unit == "log2_tpm"
    with pytest.raises(InputError, match="stated unit is tpm, but the file holds counts"):
        read(write(STAR), options=ReadOptions(unit="tpm"))


def test_a_file_with_two_kinds_of_id_gives_the_models(write):
    assert read(write(GDC), model=model_of("TP53")).genes == ("TP53",)
    assert read(write(GDC), model=model_of("ENSG00000141510")).genes == ("ENSG00000141510.18",)
    assert read(write(GCT), model=model_of("MYC", "TP53")).genes == ("TP53", "MYC")


def test_normalised_values_under_featurecounts_columns_are_not_taken_for_counts(write):
    assert read(write(FEATURECOUNTS.replace(",40", ",4.5"))).unit is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GCT.replace("2\t2\t\t", "3\t2\t\t"), "declares 3 genes, but has 2"),
        (GCT.replace("2\t2\t\t", "2\t1\t\t"), "declares 1 samples, but has 2"),
        ("#1.2\nName\tDescription\tS1\n", "must give its size"),
        (RES.replace("\n2\n", "\n5\n"), "declares 5 genes"),
        (RES.replace("\tM\t", "\t7\t"), "calls are P, M or A"),
        (GEO.replace('"1_at"\t1\t2\n"2_at"\t3\tnull\n', ""), "holds no expression values"),
        (GEO.removesuffix("!series_matrix_table_end\n"), "cut short"),
        (RCC.removesuffix("</Code_Summary>\n"), "cut short"),
        (RCC.replace(",40", ",many"), "does not end in a count"),
        (RCC.replace("Endogenous", "Endogenous1s"), "PlexSet"),
        (SALMON.replace("Name\t", "").replace("TP53\t", ""), "No column names the rows"),
        ("2 2 1\n# A B\n0 1\n", "CLS file, which holds labels"),
    ],
)
def test_a_damaged_file_is_refused_by_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        read(write(text))


def test_summary_rows_are_left_out_whichever_id_column_names_them(write):
    assert read(write("gene_name,gene_id,count\n,N_unmapped,9\nTP53,ENSG00000141510,88\n")).genes == ("TP53",)
