"""The peer's two models. This file runs in MLServer's own environment, which `serving.py` makes.

As a script, it fits a logistic regression on `cohort.npz` and writes the repository of models into the current folder.
"""

import json
from pathlib import Path

import joblib
import numpy as np
from mlserver import MLModel
from mlserver.types import InferenceRequest, InferenceResponse, ResponseOutput
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


class HandWritten(MLModel):
    """The same regression as one matrix product, with none of scikit-learn's checks."""

    async def load(self) -> bool:
        scaler, selector, regression = (step for _, step in joblib.load("model.joblib").steps)
        self.genes = selector.get_support(indices=True)
        self.weights = regression.coef_ / scaler.scale_[self.genes]
        self.offsets = regression.intercept_ - self.weights @ scaler.mean_[self.genes]
        return True

    async def predict(self, payload: InferenceRequest) -> InferenceResponse:
        tensor = payload.inputs[0]
        values = np.array(tensor.data.root, np.float32).reshape(tensor.shape)
        classes = (values[:, self.genes] @ self.weights.T + self.offsets).argmax(axis=1)
        output = ResponseOutput(name="predict", datatype="INT64", shape=[len(classes)], data=classes.tolist())
        return InferenceResponse(model_name=self.name, outputs=[output])


if __name__ == "__main__":
    cohort = np.load("cohort.npz")
    pipeline = make_pipeline(StandardScaler(), SelectKBest(k=100), LogisticRegression())
    joblib.dump(pipeline.fit(cohort["values"], cohort["classes"]), "model.joblib")
    for name, implementation in {
        "sklearn": "mlserver_sklearn.SKLearnModel",
        "numpy": "serving_peer.HandWritten",
    }.items():
        Path(name).mkdir()
        settings = {"name": name, "implementation": implementation, "parameters": {"uri": "../model.joblib"}}
        Path(name, "model-settings.json").write_text(json.dumps(settings))
