import numpy as np
import pandas as pd
import pytest

from genejury import InputError, read_expression, read_labels
from genejury.io import join_labels


def test_every_real_file_gives_its_expected_values_with_no_options(real_data, subtests):
    folder = real_data / "formats"
    for row in pd.read_csv(folder / "expected.tsv", sep="\t", dtype=str, na_filter=False).itertuples():
        with subtests.test(row.file):
            if row.file.endswith(".cls"):
                labels = read_labels(folder / row.file)["label"]
                assert (len(labels), labels.iloc[-1]) == (int(row.n_samples), row.probe_value)
            elif row.n_genes == "0":
                with pytest.raises(InputError, match="holds no expression values"):
                    read_expression(folder / row.file)
            else:
                frame = read_expression(folder / row.file)
                sample = frame.index[0] if row.probe_sample == "(single sample)" else row.probe_sample
                assert frame.shape == (int(row.n_samples), int(row.n_genes))
                assert frame.loc[sample, row.probe_gene] == pytest.approx(float(row.probe_value))


@pytest.mark.parametrize("name", ["golub", "khan", "alizadeh", "ramaswamy", "breast_tcga_readcounts"])
def test_public_cohorts_read_as_pandas_reads_them(real_data, public_cohort, name):
    expected, sheet = public_cohort(name)
    frame = read_expression(real_data / "cohorts" / name / "expression.tsv.gz")
    labels = read_labels(real_data / "cohorts" / name / "labels.tsv")
    assert list(frame.index) == list(expected.index)
    np.testing.assert_allclose(frame, expected, rtol=1e-12)
    assert join_labels(frame.index, labels["label"]).tolist() == sheet["label"][frame.index].tolist()
