"""The three classifiers, in plain numpy. The jury, the published recipes and the estimators all run this code.

Throughout, `values` is samples x genes, preprocessed and finite, and `labels` holds the codes 0 to k - 1, each at
least once. Fitting computes in float32 for speed. Prediction computes in float64, so that a sample's numbers do not
depend on its batch.
"""
