"""The classifiers, in plain NumPy. Models and the scikit-learn estimators run this same code.

`base.py` has the protocol that each one follows. Throughout, `values` is samples x genes, preprocessed and finite,
and `labels` holds the codes 0 to k - 1, each at least once. Fitting computes in float32 for speed. Prediction
computes in float64, so that a sample's numbers do not depend on its batch.
"""
