"""Models, files and data that cannot work are refused with their cause."""

import numpy as np
import onnx
import pytest

from hwflow.network.agreement import check_agreement
from hwflow.network.qonnx import source
from hwflow.network.qonnx.reader import read_model
from hwflow_board.errors import CheckError, InputError
from tests.network.models import Graph

FLOATS = np.random.default_rng(0).normal(size=(6, 6))


def layer():
    return Graph(1, 6).quant(0.25, 4).dense(6, 6)


def then_more(graph):
    return graph.quant(1, 2).dense(6, 3)


def skip_connection():
    graph = layer().quant(1, 2)
    skipped = graph.end
    return graph.dense(6, 6).then("Add", skipped)


REFUSED = {
    "Conv node 'Conv_0'.*convolutional": lambda: Graph(1, 1, 6).then("Conv", np.ones((1, 1, 3))),
    "LSTM node 'LSTM_3'.*recurrent": lambda: layer().then("LSTM", FLOATS, FLOATS),
    "FloatQuant_3.*FP8": lambda: layer().then("FloatQuant", 1.0, 4.0, 3.0, 7.0, 448.0),
    "QuantizeLinear_3.*export_qonnx": lambda: layer().then("QuantizeLinear", 1.0),
    "MatMul_0.*float weights": lambda: Graph(1, 6).then("MatMul", FLOATS),
    "MatMul_4.*float weights": lambda: layer().quant(1, 2).then("MatMul", FLOATS),
    "MatMul_2.*no quantiser": lambda: layer().then("Relu").dense(6, 3),
    "Quant_3.*12 bits": lambda: layer().quant(1, 12).dense(6, 3),
    "MatMul_2.*input_bits": lambda: Graph(1, 6).quant(1, 20).dense(6, 3),
    "Add_6.*skip connection": skip_connection,
    "Abs_3.*cannot become hardware": lambda: then_more(layer().then("Abs")),
    "LayerNormalization_3": lambda: then_more(layer().then("LayerNormalization", np.ones(6))),
    "PRelu_3.*negative slope": lambda: then_more(layer().then("PRelu", -np.ones(6))),
    "Softmax_3.*can only end": lambda: then_more(layer().then("Softmax")),
    "Tanh_4.*evenly spaced": lambda: layer().quant(1, 2).then("Tanh").dense(6, 3),
    "Relu_3.*Mul_4": lambda: layer().then("Relu").then("Mul", -1.0),
    "Add_3.*NaN": lambda: then_more(layer().then("Add", np.nan)),
    "Add_3.*shape": lambda: layer().then("Add", np.ones(4)),
    "Quant_3.*not zero": lambda: layer().quant(0, 2).dense(6, 3),
    "MatMul_2.*takes 6 values": lambda: Graph(1, 4, 6).quant(1, 2).dense(6, 3),
    "Reshape_0.*cannot be executed": lambda: Graph(1, 6).then("Reshape", [1, 7]).dense(7, 3),
    "Transpose_3.*mixes the samples": lambda: layer().then("Transpose", perm=[1, 0]),
    "no Gemm or MatMul": lambda: Graph(1, 6).quant(1, 2),
    "known shape": lambda: Graph(1, "length").quant(1, 2).dense(6, 3),
    "1,000,000,000 values for each sample; the limit is 65,536": lambda: Graph(1, 10**9).quant(
        1, 2
    ),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_model_that_cannot_become_hardware(message, tmp_path):
    with pytest.raises(InputError, match=f"(?s){message}"):
        read_model(REFUSED[message]().save(tmp_path))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("conv_w4a4_64x64", "Conv node 'Conv_0'"),
        ("float_three_layer_keras", "MatMul node '.*Dense__' has float weights"),
        ("qonnx_act_weight_fp8", "FloatQuant node '/input_quant.*FP8"),
    ],
)
def test_published_models_of_other_kinds(name, message, reference_data):
    with pytest.raises(InputError, match=message):
        read_model(reference_data / "models" / f"{name}.onnx")


def test_a_missing_empty_foreign_or_cut_off_file(tmp_path):
    path = layer().save(tmp_path)
    whole = path.read_bytes()
    for content in (b"", b"a,b\n1,2\n", *(whole[:end] for end in range(1, len(whole), 7))):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"not an ONNX file|no complete ONNX model"):
            read_model(path)
    for absent in (tmp_path / "absent.onnx", tmp_path):
        with pytest.raises(InputError, match="Cannot read the model"):
            read_model(absent)


def test_limits_of_size_hold_before_anything_is_read(tmp_path):
    with (tmp_path / "large.onnx").open("wb") as file:
        file.truncate(source.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="bytes; the limit is"):
        read_model(tmp_path / "large.onnx")
    proto = layer().proto()
    proto.graph.initializer[0].dims[:] = [10**6, 10**6]
    onnx.save(proto, tmp_path / "claims.onnx")
    with pytest.raises(InputError, match="parameters; the limit is"):
        read_model(tmp_path / "claims.onnx")


@pytest.fixture
def external(tmp_path):
    """A model in tmp_path/model whose tensors are in its data.bin."""
    (tmp_path / "model").mkdir()
    path, options = tmp_path / "model/m.onnx", {"location": "data.bin", "size_threshold": 0}
    onnx.save(layer().proto(), path, save_as_external_data=True, **options)
    return path


@pytest.mark.parametrize("way", ["parent", "absolute", "link", "linked folder", "missing"])
def test_external_data_outside_the_models_folder_is_not_read(way, external, tmp_path):
    outside = (external.parent / "data.bin").rename(tmp_path / "data.bin")
    (external.parent / "link.bin").symlink_to(outside)
    (external.parent / "up").symlink_to(tmp_path)
    locations = {
        "parent": "../data.bin",
        "absolute": str(outside),
        "link": "link.bin",
        "linked folder": "up/data.bin",
        "missing": "data.bin",
    }
    proto = onnx.load(external, load_external_data=False)
    for tensor in proto.graph.initializer:
        next(x for x in tensor.external_data if x.key == "location").value = locations[way]
    external.write_bytes(proto.SerializeToString())
    for read in (read_model, source.model_digest):
        with pytest.raises(InputError, match="external data"):
            read(external)


def test_the_digest_follows_the_external_data(external):
    before, data = source.model_digest(external), external.parent / "data.bin"
    data.write_bytes(b"\1" + data.read_bytes()[1:])
    assert source.model_digest(external) != before


PIXELS = np.random.default_rng(0).integers(256, size=(200, 6)) * (FLOATS[0] > -0.2)
PIXELS[::3] = 0
SIGNALS = np.random.default_rng(0).normal(size=(200, 6))


@pytest.mark.parametrize(
    ("quantise", "features", "good_scale", "bad_scale"),
    [
        (lambda graph: graph.quant(1 / 3, 2), PIXELS, 1 / 255, 1),
        (lambda graph: graph.quant(1 / 3, 2), PIXELS, 1 / 255, 1 / 255**2),
        (lambda graph: graph.then("Sub", 0.5).then("BipolarQuant", 1.0), PIXELS, 1 / 255, 1),
        (lambda graph: graph.quant(1, 8), PIXELS / 255, 255, 1),
        (lambda graph: graph.quant(0.25, 4, signed=True), SIGNALS * 100, 0.01, 1),
    ],
)
def test_data_in_other_units_names_input_scale(quantise, features, good_scale, bad_scale, tmp_path):
    path = quantise(Graph(1, 6)).dense(6, 3).save(tmp_path)
    read_model(path, input_scale=good_scale).check_data(features, 3, regression=False)
    with pytest.raises(InputError, match=r"Set model\.input_scale"):
        read_model(path, input_scale=bad_scale).check_data(features, 3, regression=False)
    insisting = read_model(path, input_scale=bad_scale, input_range=(-500, 500))
    insisting.check_data(features, 3, regression=False)


def test_a_sign_suits_signed_data_of_any_size_but_not_zeros_and_ones(tmp_path):
    model = read_model(Graph(1, 6).then("BipolarQuant", 1.0).dense(6, 1).save(tmp_path))
    model.check_data(SIGNALS * 1000, 2, regression=False)
    with pytest.raises(InputError, match="1 of its 2 levels"):
        model.check_data(SIGNALS > 0, 2, regression=False)


def test_data_of_another_width_or_other_classes(tmp_path):
    model = read_model(layer().save(tmp_path))
    with pytest.raises(InputError, match="takes 6 features, but the data has 5"):
        model.check_data(SIGNALS[:, :5], 6, regression=False)
    with pytest.raises(InputError, match="6 outputs, but the data has 4 classes"):
        model.check_data(SIGNALS, 4, regression=False)


def test_agreement_allows_one_prediction_in_a_thousand_and_any_ties():
    reference = np.tile([1.0, 0.0], (2000, 1))
    reference[:100] = [1.0, 1.0 + 1e-7]
    scores = np.tile([1.0, 0.0], (2000, 1))
    scores[500:502] = [0.0, 1.0]
    agreement = check_agreement(scores, reference)
    assert (agreement["ties"], agreement["differing"]) == (100, 2)
    scores[502] = np.nan
    with pytest.raises(CheckError, match=r"Brevitas differ in 3 of 2,000.*sample 500"):
        check_agreement(scores, reference, reference="Brevitas")


def test_agreement_of_a_regression_is_by_value():
    reference = np.linspace(1, 101, 500)[:, None]
    assert check_agreement(reference + 0.1, reference, regression=True)["differing"] == 0
    with pytest.raises(CheckError):
        check_agreement(reference + 2, reference, regression=True)
