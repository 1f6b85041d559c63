import subprocess
import sys
import unicodedata

import numpy as np
import pandas as pd
import pytest

from genejury import InputError, drop_unlabelled, read, read_expression, read_labels
from genejury.io import as_reading, join_column, join_labels, join_patients, label_notes
from tests.library.io.helpers import save_workbook

CLEAN = {"007": "NA", "7": "B-ALL", "S3": "NA"}

SPELLINGS = {
    "plain": "sample,label\n007,NA\n7,B-ALL\nS3,NA\n",
    "no header": "007,NA\n7,B-ALL\nS3,NA\n",
    "unknown headings": "Code,Histology\n007,NA\n7,B-ALL\nS3,NA\n",
    "other order and names": "Age;Diagnosis;Sample ID\n4;NA;007\n5;B-ALL;7\n6;NA;S3\n",
    "untidy": "\ufeffOur cohort\r\n# a comment\r\n\r\n Sample \t LABEL \r\n007\t NA\r\n\t\r\n7\tB-ALL \r\nS3\tNA\t",
    "R's row numbers": '"","sample","label"\n"1","007","NA"\n"2","7","B-ALL"\n"3","S3","NA"\n',
    "R's short header": "label\tsex\n007\tNA\tF\n7\tB-ALL\tM\nS3\tNA\tF\n",
    "R's short header of one name": '"label"\n"007" "NA"\n"7" "B-ALL"\n"S3" "NA"\n',
    "cBioPortal": "#Sample\tSubtype\n#STRING\tSTRING\n#1\t1\nSAMPLE_ID\tSUBTYPE\n007\tNA\n7\tB-ALL\nS3\tNA\n",
    "a repeated row": "sample,label\n007,NA\n7,B-ALL\n7,B-ALL\nS3,NA\n",
    "label outranks class": "sample,class,label\n007,x,NA\n7,y,B-ALL\nS3,z,NA\n",
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_labels_as_people_save_them_are_exact_text(write, text):
    assert read_labels(write(text))["label"].to_dict() == CLEAN


def test_the_patient_is_found_and_other_columns_stay_text(write):
    table = read_labels(write("PATIENT_ID,SAMPLE_ID,Subtype,batch\n01,S1,A,001\n"))
    assert table.to_dict("index") == {"S1": {"label": "A", "patient": "01", "batch": "001"}}


def test_the_caller_may_name_the_column_of_classes(write):
    assert read_labels(write("sample,label,lineage\nS1,B-ALL,ALL\n"), column="lineage")["label"].tolist() == ["ALL"]


def test_labels_are_found_in_a_workbook_beside_the_expression(tmp_path):
    path = save_workbook(tmp_path / "x.xlsx", A=[["gene", 7], ["TP53", 1]], B=[["sample", "label"], [7, 1]])
    assert join_labels(read(path), read_labels(path)["label"]).to_dict() == {"7": "1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "No labels"),
        ("sample,label\n", "no samples"),
        ("sample,label\nS1,A\nS1,B\n", "Duplicate sample IDs: 'S1'"),
        ("sample,label\nS1,A\n,B\n", "has no ID"),
        ("sample,label\nS1,A\nS2,lung, small cell\n", "Line 3 has 3 cells"),
        ("sample,label\nS1,lung, small cell\nS2,skin, basal\n", "Line 2 has 3 cells"),
        ("sample,er,her2\nS1,+,-\n", "which column holds the classes: 'er', 'her2'"),
        ("sample,subtype,diagnosis\nS1,A,B\n", "which column gives the label"),
        ("sample,label,label\nS1,A,B\n", "Duplicate column names"),
        ("S1,A,x\nS2,B,y\n", "no header"),
        ("sample,label\nS1,Hürthle\n".encode("latin-1"), "not UTF-8"),
        ("3 2 1\n# A B\n0 1\n", "declares 3 samples"),
        ("3 2 1\n# A B\n2 1 1\n", "unclear how the labels"),
        ("3 2 1\n# A B\n1 0 1\n", "GSEA pairs them in that order, and GenePattern counts"),
        ("3 3 1\n# A B C\n0 2 1\n", "unclear how the labels"),
        ("3 2 1\n# A B\n0 1 2\n", "unclear how the labels"),
        ("3 2 1\n# ALL AML\naml all all\n", "unclear how the labels"),
        ("3 2 1\n# Tumour Normal\nN T T\n", "unclear how the labels"),
        ("#numeric\n#age\n1 2\n", "continuous"),
    ],
)
def test_faulty_labels_are_refused_by_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        read_labels(write(text))


@pytest.mark.parametrize(
    ("line", "expected"), [("0 1 1", "ABB"), ("0\t1\t0", "ABA"), ("B A B", "BAB"), ("x y y", "ABB"), ("1 2\n2", "ABB")]
)
def test_cls_labels_join_by_position(write, line, expected):
    path, expression = write(f"3 2 1\r\n# A B\r\n{line}\r\n", "x.cls"), write("gene,c,a,b\nTP53,1,2,3\n")
    wanted = dict(zip("cab", expected, strict=True))
    assert read_labels(path, samples=read(expression))["label"].to_dict() == wanted
    assert join_labels(as_reading(read_expression(expression)), read_labels(path)["label"]).to_dict() == wanted


def test_cls_labels_need_one_file_with_as_many_samples(write):
    labels = write("2 2 1\n# A B\n0 1\n", "x.cls")
    files = [write("gene,S1\nTP53,1\n", "a.csv"), write("gene,S2\nTP53,1\n", "b.csv")]
    with pytest.raises(InputError, match="2 labels, but there are 1 samples"):
        read_labels(labels, samples=read(files[0]))
    with pytest.raises(InputError, match="single expression file"):
        join_labels(as_reading(read_expression(files)), read_labels(labels)["label"])


def test_labels_join_by_id_and_spare_ones_are_noted():
    labels = pd.Series({"S3": "x", "S2": "AML", "S1": "ALL", "S4": None})
    assert list(join_labels(["S1", "S2"], labels).items()) == [("S1", "ALL"), ("S2", "AML")]
    assert label_notes(["S1", "S2"], labels)[0].endswith(": 'S3'.")
    assert label_notes(list(labels.index), labels) == ()


def test_numbers_from_pandas_join_as_the_text_they_were_read_from():
    assert join_column(["2", "1"], pd.Series({1: 10.0, 2: 20.0, 3: np.nan}), what="patient").tolist() == ["20", "10"]


def test_an_accent_joins_however_it_is_encoded():
    from_a_mac = unicodedata.normalize("NFD", "Zoë")
    assert join_labels([from_a_mac], {"Zoë": from_a_mac}).to_dict() == {from_a_mac: "Zoë"}


@pytest.mark.parametrize(
    ("samples", "labels", "message"),
    [
        (["P1.A"], {"P1-A": "x"}, "no label: 'P1.A'.*no expression data: 'P1-A'.*Near matches: 'P1.A' and 'P1-A'"),
        (["X007", "/run/s2.bam"], {"7": "x", "S2": "y"}, "Near matches: 'X007' and '7', '/run/s2.bam' and 'S2'"),
        (["TCGA-A1-01A"], {"TCGA-A1-01": "x"}, "Near matches"),
        (["7"], {"7": "x", "007": "y"}, "near match '007'"),
        (["a", "b"], {"a": "x", "b": " "}, "label of these samples is missing.*'b'"),
        (["a", "b"], {"a": "AML", "b": "aml"}, "case or spacing: 'AML' and 'aml'"),
        (["a", "b"], {"a": "Lum A", "b": "LumA"}, "case or spacing"),
        (["a"], ["x"], "joined by sample ID"),
    ],
)
def test_a_doubtful_join_is_refused(samples, labels, message):
    with pytest.raises(InputError, match=message):
        join_labels(samples, labels)


@pytest.mark.parametrize(
    "missing",
    ["NA", "#N/A", "n.a.", "Unknown", "[Not Available]", "'--", "#REF!", "#NV", "#¡VALOR!", "-", None, np.nan],
)
def test_a_missing_label_is_never_a_class_and_its_sample_can_be_left_out(missing):
    expression = pd.DataFrame({"TP53": [1, 2, 3]}, index=["a", "b", "c"])
    labels = pd.Series({"a": "AML", "b": missing, "c": "ALL"})
    with pytest.raises(InputError, match=r"is missing.*: 'b'\..*--drop-unlabelled"):
        join_labels(expression.index, labels)
    kept = drop_unlabelled(expression, labels)
    assert (kept.values.tolist(), join_labels(kept, labels).tolist()) == ([[1], [3]], ["AML", "ALL"])
    assert "label is missing: 'b'" in kept.notes[-1]


@pytest.mark.parametrize("classes", [["+", "-"], ["0", "1"], ["NE", "NOS"], ["NAT", "Ref"], ["+/+", "-/-"]])
def test_short_class_names_are_not_missing_values(classes):
    assert join_labels(["a", "b"], dict(zip("ab", classes, strict=True))).tolist() == classes


@pytest.mark.parametrize("heading", ["MRN", "Medical Record Number", "NHS number", "USUBJID", "Pt ID"])
def test_a_patient_column_is_known_under_a_hospitals_names(write, heading):
    assert read_labels(write(f"sample,label,{heading}\nS1,A,007\n"))["patient"].tolist() == ["007"]


def test_of_two_patient_columns_the_one_that_links_more_samples_is_taken(write):
    text = "sample,label,MRN,Patient ID\nS1,A,007,P1\nS2,A,,P1\nS3,B,NA,P2\nS4,B,NA,P3\n"
    assert read_labels(write(text))["patient"].tolist() == ["P1", "P1", "P2", "P3"]


def test_an_accession_of_another_year_does_not_label_a_sample():
    with pytest.raises(InputError, match="Samples with no label"):
        join_labels(["2026/0412.A"], {"2025/0412.A": "AML"})


def test_a_labels_table_is_indexed_by_the_ids_of_the_samples_that_it_is_read_for(write):
    text = "sample,label\n/run/S1.bam,A\n/run/S1.bam,A\nS2,B\n"
    assert read_labels(write(text), samples=["S1", "S2"])["label"].to_dict() == {"S1": "A", "S2": "B"}


def test_families_background_and_sites_come_under_their_own_names(write):
    table = read_labels(write("sample,label,Parent,Background,Study\nS1,LUAD,lung,,a\nS2,liver,NA,yes,b\n"))
    assert table["Study"].tolist() == ["a", "b"]
    assert table.iloc[:, :4].to_dict("list") == {
        "label": ["LUAD", "liver"],
        "family": ["lung", ""],
        "background": ["", "yes"],
        "site": ["a", "b"],
    }


def test_reading_labels_can_be_a_programs_first_call(write):
    script = "import sys, genejury; print(len(genejury.read_labels(sys.argv[1])))"
    assert subprocess.check_output([sys.executable, "-c", script, write("sample,label\nS1,A\n")], text=True) == "1\n"


def test_a_site_or_family_typed_in_another_case_is_the_same_one(write):
    table = read_labels(write("sample,label,family,site\nS1,A,lung,Oslo\nS2,B,Lung,OSLO\n"))
    assert table[["family", "site"]].to_numpy().tolist() == [["lung", "Oslo"]] * 2


def test_a_patient_column_that_was_never_filled_in_is_dropped(write):
    assert list(read_labels(write("sample,label,MRN\nS1,A,\nS2,B,NA\n"))) == ["label"]


def test_patients_may_be_listed_for_some_samples_only_but_not_misspelt():
    numbers, count = join_patients(["a", "b", "c-1", "d"], {"d": "P1", "a": "P1"})
    assert (numbers.tolist(), count) == ([0, 1, 2, 0], None)
    with pytest.raises(InputError, match=r"Near matches: 'c-1' and 'c\.1'"):
        join_patients(["a", "c-1"], {"a": "P1", "c.1": "P1"})
