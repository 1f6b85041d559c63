import json
from contextlib import closing

import numpy as np
import pytest
import tritonclient.http as triton
from hypothesis import given
from hypothesis import strategies as st
from tritonclient.utils import InferenceServerException

from genejury_app.predictions.inference.messages import Inference
from genejury_app.predictions.tables import predictions
from tests.service.helpers import count_rows, on_sqlite_only, refusal

INFER = "/v2/models/tumours/infer"


def tensor(name, datatype, array, *, binary):
    return triton.InferInput(name, list(array.shape), datatype).set_data_from_numpy(array, binary_data=binary)


@on_sqlite_only
def test_the_real_triton_client_gets_the_results_and_records_of_v1(start_server, auth, active, model, samples):
    server, key = start_server(), auth("predict")
    expression = samples[0].copy()
    expression.iloc[5] = 0
    expected = model.predict(expression)
    with closing(triton.InferenceServerClient(server.url.removeprefix("http://"))) as client:
        assert client.is_server_live()
        assert client.is_server_ready()
        assert client.is_model_ready("tumours", "1", headers=key)
        assert not client.is_model_ready("other", headers=key)
        assert client.get_server_metadata(key)["extensions"] == ["binary_tensor_data"]
        values, sample = client.get_model_metadata("tumours", headers=key)["inputs"]
        assert values == {"name": active.gene_order, "datatype": "FP32", "shape": [-1, 300]}

        for binary in (True, False):
            inputs = [
                tensor(values["name"], "FP32", expression.to_numpy(np.float32), binary=binary),
                tensor(sample["name"], "BYTES", expression.index.to_numpy(object), binary=binary),
            ]
            outputs = (
                None if binary else [triton.InferRequestedOutput(name, False) for name in ("probabilities", "result")]
            )
            reply = client.infer("tumours", inputs, outputs=outputs, request_id="run-7", headers=key.copy())
            assert reply.get_response().items() >= {"id": "run-7", "model_version": "1"}.items()
            probabilities = [list(each.probabilities.values()) for each in expected[:5]] + [[np.nan] * 3]
            np.testing.assert_allclose(reply.as_numpy("probabilities"), probabilities, atol=1e-5)
            results = [json.loads(result) for result in reply.as_numpy("result")]
            assert [(each["sample"], each["call"]) for each in results] == [
                (each.sample, each.call) for each in expected
            ]
            assert server.client.get(f"/v1/predictions/{results[0]['id']}", headers=key).json() == results[0]

        inputs[0] = tensor(values["name"], "FP64", expression.to_numpy(), binary=True)
        reply = client.infer("tumours", inputs, model_version="1", headers=key.copy())
        assert reply.as_numpy("call").tolist() == [b"A", b"A", b"B", b"B", b"C", b""]
        assert reply.as_numpy("outcome").tolist() == [b"called"] * 5 + [b"qc_failed"]
        assert not reply.as_numpy("research_use").any()
        with pytest.raises(InferenceServerException, match=r"\[401\] Send an API key"):
            client.infer("tumours", inputs)


def numbers(name="values", **changes):
    return {"name": name, "datatype": "FP32", "shape": [1, 300], "data": [1] * 300} | changes


@on_sqlite_only
def test_the_gene_order_can_be_a_parameter_or_a_list_and_data_can_be_nested(client, auth, active, samples):
    expression, labels = samples
    genes = {"name": "genes", "datatype": "BYTES", "shape": [300], "data": list(expression.columns[::-1])}
    for request in (
        {
            "inputs": [numbers(shape=[6, 300], data=expression.to_numpy().tolist())],
            "parameters": {"gene_order": active.gene_order},
        },
        {"inputs": [numbers(shape=[6, 300], data=expression.to_numpy()[:, ::-1].ravel().tolist()), genes]},
    ):
        reply = client.post(INFER, json=request | {"id": "run"}, headers=auth("predict")).json()
        outputs = {output["name"]: output["data"] for output in reply["outputs"]}
        assert outputs["call"] == list(labels)
        assert json.loads(outputs["result"][1])["sample"] == "run-2"


@on_sqlite_only
def test_a_bad_request_is_refused_with_its_cause(client, auth, database, active):
    def send(*inputs, binary=b"", json_length=None):
        head = json.dumps({"inputs": inputs}).encode()
        headers = auth("predict") | {"Inference-Header-Content-Length": json_length or str(len(head))}
        response = client.post(INFER, content=head + binary, headers=headers)
        assert response.json()["error"] == refusal(response, 422)
        return response.json()["error"]

    order = active.gene_order
    in_binary = numbers(order, data=None, parameters={"binary_data_size": 1200})
    text = {"name": "sample", "datatype": "BYTES", "shape": [1], "parameters": {"binary_data_size": 5}}
    assert "which gene" in send(numbers())
    assert "not that of" in send(numbers("sha256:0"))
    assert "shape [2, 300]" in send(numbers(order, shape=[2, 300]))
    assert "shape (2, 150)" in send(numbers(order, shape=[2, 150]))
    assert "shape (1, 0)" in send(numbers(order, shape=[1, 0], data=[]))
    assert "no sample" in send(numbers(order, shape=[0, 10**19], data=[]))
    assert "is not FP32" in send(numbers(order, data=["1"] * 300))
    assert "is not FP32" in send(numbers(order, shape=[2, 300], data=[[1] * 299, [1] * 301]))
    assert "is not FP32" in send(in_binary, binary=bytes(1196))
    assert "left over" in send(in_binary, binary=bytes(1204))
    assert "infinite" in send(in_binary, binary=np.full(300, np.inf, "<f4").tobytes())
    assert "is not BYTES" in send(numbers(order), text, binary=b"\x09\0\0\0a")
    assert "is not BYTES" in send(numbers(order), text, binary=b"\x01\0\0\0\xff")
    assert "one input of numbers" in send(numbers(order), numbers("other"))
    assert "one input of numbers" in send(numbers(order), numbers("sample"))
    assert "number of bytes" in send(numbers(order), json_length="many")
    assert "number of bytes" in send(numbers(order), json_length="-1")
    assert count_rows(database, predictions) == 0


@given(
    st.lists(st.text(st.characters(codec="utf-8"), max_size=8), min_size=1, max_size=5),
    st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1, max_size=5),
    st.booleans(),
)
def test_tensors_arrive_as_the_triton_client_sent_them(texts, floats, binary):
    inputs = [
        tensor("sample", "BYTES", np.array(texts, object), binary=binary),
        tensor("values", "FP32", np.array(floats, np.float32), binary=binary),
    ]
    body, json_length = triton.InferenceServerClient.generate_request_body(inputs)
    elements = Inference.parse(body, json_length and str(json_length)).elements
    assert (list(elements["sample"]), list(elements["values"])) == (texts, floats)
