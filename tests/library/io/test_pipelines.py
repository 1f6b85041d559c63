"""Today's pipelines' own output, from the folder to the result, with no option."""

import anndata
import numpy as np
import pandas as pd
import pytest

import genejury
from genejury import InputError, NamedFile, ReadOptions, read, read_expression, read_labels, read_tx2gene
from genejury.data.units import are_zscores, infer_unit
from genejury.io import join_labels
from genejury.training.train import assemble_cohort
from tests import pipelines
from tests.library.io.helpers import cells, model_of, notes
from tests.library.io.test_formats import FEATURECOUNTS, GCT, GDC, HTSEQ, RCC, SALMON
from tests.pipelines import COUNTS, LABELS, NEW, dragen_folder, gdc_download, nf_core_results, salmon_text

TP53, MYC = "ENSG00000141510", "ENSG00000136997"
TRANSCRIPTS = [f"ENST0000000000{number}.1" for number in (1, 2, 3)]


@pytest.fixture
def save(tmp_path):
    return lambda files: pipelines.save(files, tmp_path)


@pytest.fixture(scope="module")
def model():
    return genejury.train(COUNTS, LABELS, validate=False)


def test_nf_cores_merged_counts_train_a_model_that_reads_a_new_samples_counts(save):
    folder = save(nf_core_results()) / "results"
    merged = read(folder / "star_salmon/salmon.merged.gene_counts.tsv")
    trained = genejury.train(merged, read_labels(folder / "samplesheet.csv")["label"], validate=False)
    results = trained.predict(read(folder, model=trained))
    assert (trained.unit, merged.gene_names[0]) == ("counts", "SYM0")
    assert [(result.sample, result.call) for result in results] == [("N1", "A"), ("N2", "B")]
    assert "'NumReads'" in results[0].input.notes[0]


def test_a_gdc_download_is_labelled_by_its_sample_sheet(save):
    folder = save(gdc_download())
    reading = read(folder)
    for sheet in (read_labels(folder / "gdc_sample_sheet.tsv", samples=given) for given in (reading, None)):
        assert join_labels(reading, sheet["label"]).tolist() == [f"TCGA-{label}" for label in LABELS]
        assert sheet["patient"].tolist() == [f"case-{sample}" for sample in LABELS.index]


def test_a_gdc_projects_normal_tissue_is_not_labelled_as_its_tumour(write):
    rows = ["File ID,File Name,Project ID,Sample ID,Tissue Type", "1,a.tsv,LUAD,S1,Tumor", "2,b.tsv,LUAD,S2,Normal"]
    labels = read_labels(write("\n".join(rows)), samples=["S1", "S2"])["label"]
    assert labels.to_dict() == {"S1": "LUAD", "S2": "LUAD normal"}


def test_a_gdc_file_that_names_its_patient_twice_is_linked_to_the_patients_other_files(write):
    rows = ["File ID\tFile Name\tProject ID\tCase ID", "1\ta.tsv\tLUAD\tP1, P1", "2\tb.tsv\tLUAD\tP1"]
    assert read_labels(write("\n".join(rows)))["patient"].tolist() == ["P1", "P1"]


def test_a_dragen_folder_gives_its_samples_on_disk_and_uploaded(save, model):
    files = dragen_folder()
    uploads = [NamedFile(name, text.encode()) for name, text in files.items()]
    without_folders = [NamedFile(file.path.name, file.content) for file in uploads]
    for source in (save(files), uploads, without_folders):
        reading = read(source, model=model)
        assert [(result.sample, result.call) for result in model.predict(reading)] == [("N1", "A"), ("N2", "B")]
        assert "Passed over" in notes(reading)


def test_a_table_of_another_sample_is_read_beside_a_quantifiers_files(save):
    assert read(save({"S1/quant.sf": SALMON, "S2.csv": "gene,TPM\nTP53,4\n"})).samples == ("S1", "S2")


def test_a_sample_whose_id_starts_with_anothers_is_not_taken_for_its_side_file(save):
    assert read(save({"S1.quant.sf": SALMON, "S1_relapse.csv": "gene,TPM\nTP53,4\n"})).samples == ("S1", "S1_relapse")


def test_a_table_that_is_passed_over_is_named_however_many_reports_there_are(save):
    reports = {f"S1/S1.report{number}.{ending}": "" for number in range(30) for ending in ("txt", "json")}
    assert "'S9.csv'" in notes(read(save({"S1/quant.sf": SALMON, "older/tables/S9.csv": "TP53,4\n"} | reports)))


@pytest.mark.parametrize("headings", ["S1,S1_normalized", "raw.S1,norm.S1", "S1_log2,S1_zscore"])
def test_one_sample_on_two_scales_does_not_become_two_samples(write, headings):
    with pytest.raises(InputError, match="one sample on two scales"):
        read(write(f"gene,{headings}\nTP53,1,2\n"))


def test_a_patients_normal_tissue_and_lymph_node_are_samples(write):
    assert len(read(write("gene,P1,P1_norm,P1_LN\nTP53,1,2,3\n")).samples) == 3


@pytest.mark.parametrize(
    ("name", "unit"),
    [("S1.FPKM.txt", "fpkm"), ("salmon.merged.gene_tpm.tsv", "tpm"), ("salmon.merged.gene_counts.vst.tsv", None)],
)
def test_a_files_name_can_state_the_unit(write, name, unit):
    assert read(write("TP53,4.5\nMYC,6\n", name)).unit == unit


def test_cufflinks_samples_go_by_their_folders_and_its_isoforms_are_summed(save):
    header = "tracking_id,gene_short_name,FPKM,FPKM_conf_lo,FPKM_conf_hi\n"
    genes, isoforms = "XLOC_1,TP53,40,1,99\n", "TCONS_1,TP53,10,1,99\nTCONS_2,TP53,30,1,99\n"
    folder = save({"S1/genes.fpkm_tracking": header + genes, "S2/isoforms.fpkm_tracking": header + isoforms})
    assert cells(read(folder, model=model_of("TP53", unit="fpkm"))) == {"S1": {"TP53": 40}, "S2": {"TP53": 40}}


def test_illuminas_sample_sheet_gives_labels(write):
    text = "[Header]\nRunName,7\n\n[Data]\nLane,Sample_ID,label\n1,S1,A\n2,S1,A\n1,S2,B\n\n[Cloud_Settings]\nx,y\n"
    assert read_labels(write(text)).to_dict("index") == {"S1": {"label": "A"}, "S2": {"label": "B"}}


def test_estimated_counts_are_told_from_other_fractions():
    rng = np.random.default_rng(0)
    values = rng.lognormal(4, 2, (3, 400))
    assert infer_unit(np.where(rng.random(values.shape) < 0.4, values.round(), values.round(3))) == "counts"
    assert {infer_unit(other) for other in (values.round(1), values.round(2), values.round(2).clip(20))} == {"linear"}


def test_a_model_whose_unit_cannot_choose_a_column_asks(write):
    with pytest.raises(InputError, match=r"linear, does not say which of 'TPM', 'NumReads'.*--unit"):
        read(write(SALMON), model=model_of("TP53", unit="linear"))
    assert read(write(SALMON), model=model_of("TP53", unit="linear"), options=ReadOptions(unit="tpm")).unit == "tpm"


@pytest.mark.parametrize(
    ("heading", "unit"),
    [
        ("N1_FPKM", "fpkm"),
        ("TPM.N1", "tpm"),
        ("N1 (raw counts)", "counts"),
        ("N1_log2(TPM+1)", "log2_tpm"),
        ("N1_normalized_counts", None),
        ("N1.fpkm_uq", "fpkm"),
        ("Discount", None),
    ],
)
def test_a_heading_states_the_unit(write, heading, unit):
    reading = read(write(f"gene,{heading}\nTP53,4.5\nMYC,6\n"))
    assert (reading.samples, reading.unit) == ((heading,), unit)


def test_a_model_of_counts_does_not_call_a_column_headed_fpkm(write, model):
    path = write((NEW.loc["N1"] / 7).rename("N1_FPKM").to_csv())
    assert model.predict(read(path, model=model))[0].reasons[0].code == "wrong_unit"


def test_one_of_several_measures_is_chosen_by_the_model_or_the_caller(write):
    path = write("gene,S1_count,S1_fpkm,S2_count,S2_fpkm\nTP53,1,2.5,3,4.5\n")
    assert cells(read(path, model=model_of("TP53", unit="tpm"))) == {"S1": {"TP53": 2.5}, "S2": {"TP53": 4.5}}
    assert read_expression(path, columns=["fpkm,S2"])["TP53"].to_dict() == {"S2": 4.5}
    assert read_expression(path, columns=["S1_count"])["TP53"].to_dict() == {"S1_count": 1}


def test_samples_whose_names_start_alike_are_not_taken_for_measures(write):
    assert len(read(write("gene,P1_TPM,P1_b_TPM,P2_TPM,P2_b_TPM\nTP53,1,2,3,4\n")).samples) == 4
    assert len(read(write("gene,P1_norm,P1_tumour,RAW_1,RAW_2\nTP53,1,2,3,4\n")).samples) == 4


def quantified(names):
    return salmon_text(pd.Series([10, 11, 5], names))


@pytest.mark.parametrize("genes", [(TP53, MYC), ("TP53", "MYC")])
def test_transcripts_are_summed_by_gencodes_names_by_a_table_or_by_a_column(write, genes):
    owners = list(zip(TRANSCRIPTS, [TP53, TP53, MYC], ["TP53", "TP53", "MYC"], strict=True))
    gencode = [f"{tx}|{gene}.5|-|-|{symbol}-201|{symbol}|900|protein_coding|" for tx, gene, symbol in owners]
    plain = "".join(f"{tx}\t{gene}\t{symbol}\n" for tx, gene, symbol in owners)
    with_columns = pd.DataFrame(owners, columns=["transcript_id", "gene_id", "gene_name"]).assign(count=[10, 11, 5])
    model = model_of(*genes, unit="counts")
    for reading in (
        read(write(quantified(gencode)), model=model),
        read(write(quantified(TRANSCRIPTS)), model=model, tx2gene=read_tx2gene(write(plain, "tx2gene.tsv"))),
        read(write(with_columns.to_csv(index=False)), model=model),
    ):
        assert ([gene.removesuffix(".5") for gene in reading.genes], reading.values.tolist()) == ([*genes], [[21, 5]])
        assert "Summed 3 transcripts to 2 genes." in reading.details[0].notes


def test_an_arrays_probes_are_not_summed_for_having_refseq_accessions(write):
    path = write("Symbol,Accession,S1\nTP53,NM_1,700.5\nTP53,NM_2,600.5\nMYC,NM_3,100.5\n")
    assert read(path, model=model_of("TP53", "MYC")).values.tolist() == [[700.5, 600.5, 100.5]]


def test_a_model_of_transcripts_gets_them_unsummed(write):
    table = read_tx2gene(write("".join(f"{tx},{TP53}\n" for tx in TRANSCRIPTS), "tx2gene.csv"))
    reading = read(write(quantified(TRANSCRIPTS)), model=model_of(*TRANSCRIPTS), tx2gene=table)
    assert list(reading.genes) == TRANSCRIPTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (quantified(TRANSCRIPTS), "rows are transcripts.*--tx2gene"),
        ("transcript_id,gene_id,S1\nt1,TP53,3.5\nt2,TP53,7.25\nt3,MYC,5.5\n", "log2 cannot be summed"),
        (f"{TP53}:001\t4\n{TP53}:002\t9\n", "rows are exons"),
        ("exon_id,gene_id,S1\ne1,TP53,3\ne2,TP53,7\ne3,MYC,5\n", "rows are exons"),
        (FEATURECOUNTS + "TP53,17,1000,1900,-,900,70\n", "rows are exons"),
    ],
    ids=range(5),
)
def test_parts_of_genes_that_cannot_be_summed_exactly_are_refused_by_name(write, text, message):
    with pytest.raises(InputError, match=message):
        read(write(text), model=model_of("TP53", "MYC", unit="counts"))


def test_real_transcripts_sum_as_pandas_sums_them(real_data):
    table = real_data / "genes" / "tx2gene_ensembl105.tsv.gz"
    path = real_data / "formats" / "salmon_HBR_Rep1_quant.sf"
    gene_of = pd.read_csv(table, sep="\t", usecols=["TXID", "GENEID"], index_col=0)["GENEID"]
    expected = pd.read_csv(path, sep="\t", index_col=0)["TPM"].groupby(gene_of).sum()
    summed = read_expression(path, tx2gene=read_tx2gene(table)).iloc[0]
    assert summed.to_dict() == pytest.approx(expected.to_dict())


def test_a_sample_with_nearly_no_assigned_reads_fails_alone_by_every_route(write, model):
    table = NEW.T.round()
    table.loc["__no_feature"] = [100 * table["N1"].sum(), 5]
    path = write(table.to_csv())
    for data in (read(path), read_expression(path), np.log2(read_expression(path) + 1)):
        [reason] = model.predict(data)[0].reasons
        assert (reason.code, reason.value) == ("too_few_assigned_reads", pytest.approx(1 / 101))
    assert [result.outcome for result in model.predict(read(path))] == ["qc_failed", "called"]
    with pytest.raises(InputError, match=r"'N1' fails quality control\. Only 1\.0% of the reads"):
        genejury.train(read(path), ["A", "B"])


def test_a_sample_with_nearly_no_assigned_reads_is_not_learned_from_later_either(write, model):
    table = COUNTS.T.round()
    table.loc["__no_feature"] = 100 * table.sum() * (table.columns == table.columns[3])
    reading, updatable = read(write(table.to_csv())), genejury.train(COUNTS, LABELS, recipe="efunn", validate=False)
    for learn in (lambda: genejury.adapt(model, reading), lambda: genejury.update(updatable, reading, LABELS)):
        with pytest.raises(InputError, match=r"Only 1\.0% of the reads"):
            learn()


def test_samples_with_no_patient_are_each_a_patient_of_their_own():
    cohort = assemble_cohort(COUNTS, LABELS, patients=["P1", "P1", "", "", "NA", "NA", None, *"abcdefghi"])
    assert (len(set(cohort.patients)), cohort.patients[1], cohort.patient_count) == (15, cohort.patients[0], None)


@pytest.mark.parametrize("centre", [np.mean, np.median])
def test_log_ratios_that_were_centred_are_not_taken_for_z_scores(centre):
    rng = np.random.default_rng(0)
    logs = rng.normal(8, rng.lognormal(0, 0.15, 400), (30, 400))
    centred = logs - centre(logs, axis=0)
    assert not are_zscores(centred, exactly=False)
    assert are_zscores(centred / (1.4826 * np.median(np.abs(centred), axis=0)), exactly=False)


def test_an_anndata_trains_and_is_classified_as_its_frame_is(model):
    data = anndata.AnnData(COUNTS, obs=LABELS.astype("category").to_frame())
    trained = genejury.train(data, data.obs["label"], validate=False)
    assert trained.predict(anndata.AnnData(NEW)) == model.predict(NEW)


def test_the_assigned_share_is_known_whichever_measure_is_read(write):
    assert read(write(GDC), options=ReadOptions(unit="tpm")).details[0].assigned_share == 88 / 97


@pytest.mark.parametrize(
    ("name", "text", "sample", "written"),
    [
        ("x.txt", FEATURECOUNTS.replace("a.bam", "/run/A40.markdup.sorted.bam"), "A40", "/run/A40.markdup.sorted.bam"),
        ("x.txt", FEATURECOUNTS.replace("a.bam", "A40/Aligned.out.bam"), "A40", "A40/Aligned.out.bam"),
        ("x.txt", FEATURECOUNTS.replace("a.bam", "A40Aligned.out.bam"), "A40", "A40Aligned.out.bam"),
        ("A40.gene.abundance.txt", HTSEQ, "A40", "A40.gene"),
        ("A40.RCC", RCC.replace("ID,007", "ID,01"), "A40", "01"),
    ],
    ids=range(5),
)
def test_a_sample_gets_an_id_that_an_order_could_have_and_labels_join_by_either(write, name, text, sample, written):
    reading = read(write(text, name))
    assert reading.samples == (sample,)
    assert join_labels(reading, {written: "AML"}).to_dict() == {sample: "AML"}


def test_genes_names_and_lengths_are_kept(write):
    assert read(write(GCT)).gene_names == ("TP53", "MYC")
    assert read(write(GDC)).gene_names == ("TP53",)
    assert read(write(FEATURECOUNTS), model=model_of("TP53")).gene_lengths.tolist() == [900, 7]
    assert read(write(SALMON)).gene_lengths.tolist() == [700.1]
