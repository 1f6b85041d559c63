"""Made-up output folders, laid out as real pipelines lay theirs out. Each is {path: text}."""

import numpy as np
import pandas as pd

from tests.synthetic import synthetic_cohort

GENES = [f"ENSG{number:011}" for number in range(300)]


def _estimated_counts(**settings):
    expression, labels = synthetic_cohort(classes=("A", "B"), **settings)
    return (expression.round() + 0.125 * (np.arange(300) % 3 == 0)).set_axis(GENES, axis=1), labels


COUNTS, LABELS = _estimated_counts(per_class=8)
NEW = _estimated_counts(per_class=1, seed=1)[0].set_axis(["N1", "N2"])


def save(files, folder):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def salmon_text(counts):
    lengths = 500 + 37 * (np.arange(len(counts)) * 11 % 100)
    rates = counts / lengths
    columns = {"Length": lengths + 150, "EffectiveLength": lengths, "TPM": 1e6 * rates / rates.sum()}
    return pd.DataFrame(columns | {"NumReads": counts}).rename_axis("Name").to_csv(sep="\t")


def nf_core_results():
    merged = COUNTS.T.rename_axis("gene_id")
    merged.insert(0, "gene_name", [f"SYM{number}" for number in range(len(GENES))])
    lanes = [f"{sample},{sample}_L{lane}.fastq.gz,auto,{label}\n" for sample, label in LABELS.items() for lane in "12"]
    files = {
        "samplesheet.csv": "sample,fastq_1,strandedness,condition\n" + "".join(lanes),
        "star_salmon/salmon.merged.gene_counts.tsv": merged.to_csv(sep="\t"),
        "star_salmon/deseq2_qc/deseq2.pca.vals.txt": "sample\tPC1\tPC2\nN1\t1\t2\n",
        "samplesheet.valid.csv": "sample,fastq_1\n",
        "multiqc/multiqc_data/general.txt": "Sample\treads\nN1\t9\n",
    }
    for sample, counts in NEW.iterrows():
        files[f"star_salmon/{sample}/quant.genes.sf"] = salmon_text(counts)
        files[f"star_salmon/{sample}/quant.sf"] = salmon_text(counts.rename(lambda gene: gene.replace("G", "T")))
        files[f"star_salmon/{sample}/aux_info/ambig_info.tsv"] = "UniqueCount\tAmbigCount\n1\t2\n"
        files[f"star_salmon/featurecounts/{sample}.biotype_counts_mqc.tsv"] = "protein_coding\t9\nrRNA\t1\n"
    return {f"results/{name}": text for name, text in files.items()}


def gdc_download():
    files = {"gdc/MANIFEST.txt": "id\tfilename\tmd5\tsize\n"}
    sheet = ["File ID\tFile Name\tData Type\tProject ID\tCase ID\tSample ID\tSample Type"]
    for number, (sample, counts) in enumerate(COUNTS.round().astype(int).iterrows()):
        name = f"{number:02}f-aa.rna_seq.augmented_star_gene_counts.tsv"
        rows = [f"{gene}.7\tSYM{gene[-3:]}\t{count}\t1\t1\t{count / 3:.4f}\n" for gene, count in counts.items()]
        files[f"gdc/{number:02}d/{name}"] = (
            "# gene-model: GENCODE v36\ngene_id\tgene_name\tunstranded\tstranded_first\tstranded_second\t"
            "tpm_unstranded\nN_noFeature\t\t900\t900\t900\t\n" + "".join(rows)
        )
        files[f"gdc/{number:02}d/logs/{name}.parcel"] = "binary"
        sheet.append(f"{number:02}d\t{name}\tExpression\tTCGA-{LABELS[sample]}\tcase-{sample}\t{sample}\tPrimary Tumor")
    return files | {"gdc_sample_sheet.tsv": "\n".join(sheet)}


def dragen_folder():
    files = {"run/dragen.time_metrics.csv": "RUN TIME,,Total runtime,00:10:00,600\n"}
    for sample, counts in NEW.iterrows():
        files[f"run/{sample}.quant.genes.sf"] = salmon_text(counts)
        files[f"run/{sample}.quant.sf"] = salmon_text(counts.rename(lambda gene: gene.replace("G", "T")))
        files[f"run/{sample}.mapping_metrics.csv"] = "MAPPING/ALIGNING SUMMARY,,Mapped reads,900,90.00\n"
        files[f"run/{sample}.fragment_length_hist.csv"] = "FragmentLength,Count\n36,1\n37,4\n"
        files[f"run/{sample}-replay.json"] = "{}"
    return files
