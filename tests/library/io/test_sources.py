import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from genejury import InputError, NamedFile, ReadOptions, read, read_expression
from genejury.data.genes import GeneIndex
from genejury.io.folders import sample_id_of
from tests.library.io.helpers import cells, model_of, notes
from tests.library.io.test_formats import HTSEQ, RES, SALMON


@pytest.mark.parametrize(
    ("path", "sample"),
    [
        ("run/S1.txt", "S1"),
        ("run/P1.v2.TSV.gz", "P1.v2"),
        ("run/007.htseq.counts.gz", "007"),
        ("run/S1_ReadsPerGene.out.tab", "S1"),
        ("run/S1ReadsPerGene.out.tab", "S1"),
        ("run/S1.genes.results", "S1"),
        ("run/S1.rna_seq.augmented_star_gene_counts.tsv", "S1"),
        ("run/discount.csv", "discount"),
        ("S1/quant.sf", "S1"),
        ("S1/quant.genes.sf", "S1"),
        ("S1/abundance.tsv", "S1"),
        ("S1/ReadsPerGene.out.tab", "S1"),
        ("S1/counts.txt", "S1"),
    ],
)
def test_a_sample_is_named_after_its_file_or_else_its_folder(path, sample):
    assert sample_id_of(Path(path)) == sample


def test_a_pipelines_folder_gives_its_samples_and_nothing_else(write, tmp_path):
    for sample, tpm in (("S2", "2.5"), ("S1", "1.5")):
        write(SALMON.replace("1.5", tpm), f"{sample}/quant.genes.sf")
        write(SALMON.replace("TP53", "ENST1"), f"{sample}/quant.sf")
        for other in ("cmd_info.json", "aux_info/ambig_info.tsv", "logs/salmon.txt", ".hidden.tsv"):
            write("not a table", f"{sample}/{other}")
    write("sample,label\nS1,A\n", "labels.csv")
    (tmp_path / "S1" / "up").symlink_to(tmp_path)
    reading = read(tmp_path)
    assert list(cells(reading).items()) == [("S1", {"TP53": 1.5}), ("S2", {"TP53": 2.5})]
    assert reading.unit == "tpm"
    assert "Passed over these files in the folder: 'cmd_info.json', 'labels.csv', 'quant.sf'" in notes(reading)


def test_files_are_matched_by_gene_and_an_absent_gene_is_not_zero(write):
    first, second = write("TP53\t1\nMYC\t2\nALK\t3\n", "a.txt"), write("MYC\t4\nTP53\t5\n", "b.txt")
    assert cells(read([first, second])) == {
        "a": {"TP53": 1, "MYC": 2, "ALK": 3},
        "b": {"TP53": 5, "MYC": 4, "ALK": None},
    }


def test_one_files_gene_names_do_not_change_how_anothers_are_matched(write):
    model = model_of("TP53", "HLA-A")
    files = [write("TP53\t1\nHLA-A\t2\n", "a.txt"), write("tp53\t3\nHLA.A\t4\n", "b.txt")]
    together = GeneIndex(model.genes).align(read(files, model=model))
    assert together.values.tolist() == [[1, 2], [3, 4]]


def test_calls_survive_pooling(write):
    reading = read([write(RES, "a.res"), write("gene,3\n2_at,1\n1_at,1\n", "b.csv")])
    assert reading.present.tolist() == [[True, True], [False, False], [True, True]]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a/S1.txt": HTSEQ, "b/S1.tsv": HTSEQ}, "Duplicate sample ID: 'S1' is in both a.S1.txt and b.S1.tsv"),
        ({"a/S1/quant.sf": SALMON, "b/S1/quant.sf": SALMON}, "both a/S1/quant.sf and b/S1/quant.sf"),
        ({"S1.txt": HTSEQ, "S2.sf": SALMON}, "different units"),
        ({"S1.txt": HTSEQ, "S2.txt": "ENSG00000141510\t4\n"}, r"\(gene symbols\).*\(Ensembl gene IDs\) share only 0"),
        ({"S1/quant.sf": SALMON, "S2/quant.sf": ""}, "S2.quant.sf: The file is empty"),
        ({"notes.pdf": ""}, "holds no expression files"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(write, tmp_path, files, message):
    for name, text in files.items():
        write(text, name)
    with pytest.raises(InputError, match=message):
        read(tmp_path)


def test_one_file_given_twice_is_refused(write):
    with pytest.raises(InputError, match="twice"):
        read([write(HTSEQ), write(HTSEQ)])


def test_the_plain_view_holds_the_files_own_ids_and_digits_and_can_be_edited(write):
    frame = read_expression(str(write("gene,S1\nENSG00000141510.9,0.1234567890123456\nCD99,1\nCD99,2\n")))
    assert list(frame.columns) == ["ENSG00000141510.9", "CD99", "CD99"]
    assert frame.to_numpy().tolist() == [[0.1234567890123456, 1, 2]]
    frame.iloc[0, 0] = np.nan


def test_reading_and_aligning_a_text_file_loads_no_other_formats_library(write):
    script = (
        "import sys, genejury.data.genes\n"
        "genejury.data.genes.GeneIndex(['TP53']).align(genejury.read(sys.argv[1]))\n"
        "print({'pandas', 'scipy', 'python_calamine', 'anndata', 'pyarrow.parquet'} & sys.modules.keys())"
    )
    path = write("gene,S1\nTP53,4\nMYC,NA\n")
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "set()\n"


def test_a_subfolder_that_cannot_be_opened_is_not_passed_over(tmp_path, monkeypatch):
    for sample in ("S1", "S2"):
        (tmp_path / sample).mkdir()
        (tmp_path / sample / "counts.tsv").write_text("TP53\t40\nMYC\t60\n")

    def scandir(path, scan=os.scandir):  # permissions would not stop root
        if str(path).endswith("S2"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scan(path)

    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.raises(InputError, match="'S2' could not be opened"):
        read(tmp_path)


def test_what_is_remembered_of_one_files_genes_is_not_taken_for_anothers(write):
    genes = [f"ENSG{number:011}.2" for number in range(600)]

    def read_with(last):
        lines = (f"{gene}\t{value}\n" for value, gene in enumerate([*genes, last]))
        return read(write("gene\tS1\n" + "".join(lines)))

    for _ in range(2):
        for last, kept in [("TP53", True), ("__no_feature", False), ("Total", False), ("MYC", True)]:
            reading = read_with(last)
            assert reading.genes == (*genes, *[last] * kept)
            assert reading.values.tolist() == [list(range(600 + kept))]


@pytest.mark.parametrize(
    "name",
    [
        "counts.txt",
        "quant.sf",
        "C:\\fakepath\\counts.txt",
        "Downloads/counts.txt",
        "raw_counts.txt",
        "counts (1).txt",
        "quant.sf.txt",
        "salmon_out/quant.sf",
        "genes.fpkm_tracking",
    ],
)
def test_a_lone_file_that_names_no_sample_needs_its_id(name):
    file = NamedFile(name, HTSEQ.encode())
    with pytest.raises(InputError, match="State the sample's ID"):
        read(file)
    assert read(file, options=ReadOptions(sample_id="A40")).samples == ("A40",)


def test_one_id_is_never_given_to_several_samples(write):
    with pytest.raises(InputError, match="there are 2 samples"):
        read(write("gene,S1,S2\nTP53,1,2\n"), options=ReadOptions(sample_id="A40"))


def test_the_working_folder_names_a_sample_only_when_it_is_given(write, monkeypatch):
    monkeypatch.chdir(write(SALMON, "S1/quant.sf").parent)
    with pytest.raises(InputError, match="State the sample's ID"):
        read("quant.sf")
    assert read(".").samples == read("../S1/quant.sf").samples == ("S1",)


def test_a_file_name_that_is_not_text_gives_an_id_that_can_be_written():
    assert read(NamedFile("M\udcfcller.sf", SALMON.encode())).samples == ("M?ller",)
