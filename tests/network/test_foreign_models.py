"""The many ways in which other people's files spell a fully connected network."""

import gzip

import numpy as np
import onnx
import pytest
from qonnx.core.datatype import DataType
from qonnx.core.modelwrapper import ModelWrapper

from hwflow.network.agreement import check_agreement
from hwflow.network.qonnx.reader import read_model
from hwflow.network.stimuli import generate_features
from hwflow_board.errors import InputError
from hwflow_board.metrics import predictions
from tests.network.models import Graph

ROWS = np.random.default_rng(0).normal(size=(300, 12)).astype(np.float32)
INTEGERS = np.random.default_rng(1).integers(-7, 8, (12, 5)).astype(float)
CHANNELS = np.linspace(0.5, 1.7, 5)


def start(*dimensions, **options):
    return Graph(*(dimensions or (1, 12)), **options).quant(0.25, 4, signed=True)


def hidden():
    return start().dense(12, 5, 0.125).norm(5, 2)


def finish(graph):
    return graph.dense(5, 3, 0.3)


def gemm():
    graph = start()
    weights = graph.weights(INTEGERS.T, CHANNELS[:, None])
    bias = graph.node("Quant", CHANNELS, 0.01, 0.0, 32.0, signed=1, narrow=0)
    return graph.then("Gemm", weights, bias, transB=1, alpha=0.5, beta=-2.0)


def image_with_channels_last():
    graph = Graph(1, 2, 3, 2).then("Mul", [0.5, -2.0]).then("Transpose", perm=[0, 3, 1, 2])
    graph.norm(2, 1).quant(0.25, 4, signed=True).then("Flatten")
    return graph.dense(12, 5)


def reshape_by_its_own_shape():
    graph = start(1, 3, 4)
    batch = graph.node("Slice", graph.node("Shape", "x"), [0], [1])
    rest = graph.node("Constant", value_ints=[-1])
    return graph.then("Reshape", graph.node("Concat", batch, rest, axis=0)).dense(12, 5)


def constant_minus_data():
    graph = Graph(1, 12)
    graph.end = graph.node("Sub", 1.0, "x")
    return graph.quant(0.3, 3, zero=2.0).dense(12, 5)


def unsigned_weights():
    graph = start()
    weights = graph.node("Quant", INTEGERS, 0.1, 100.0, 8.0, signed=0, narrow=0)
    return graph.then("MatMul", weights)


def finn_thresholds():
    thresholds = np.outer(CHANNELS, [-3.1, 0.1, 4.1])
    graph = start().then("MatMul", INTEGERS).then("Mul", CHANNELS)
    return finish(graph.then("MultiThreshold", thresholds, out_dtype="INT2", out_bias=-2.0))


MODELS = {
    "gemm": gemm,
    "image with channels last": image_with_channels_last,
    "reshape by its own shape": reshape_by_its_own_shape,
    "constant minus data, and a zero point": constant_minus_data,
    "unsigned weights": unsigned_weights,
    "FINN's thresholds": finn_thresholds,
    "Brevitas' domain": lambda: start(domain="onnx.brevitas").dense(12, 5),
    "FINN's domain": lambda: start(domain="finn.custom_op.general").dense(12, 5),
    "open batch": lambda: start("batch", 12).dense(12, 5),
    "batch of 32": lambda: start(32, 4, 3).then("Reshape", [-1, 12]).dense(12, 5),
    "three axes": lambda: start(1, 1, 12).dense(12, 5).then("Squeeze", [1]),
    "weights with their scale folded in": lambda: start().then("MatMul", INTEGERS * CHANNELS),
    "tanh": lambda: finish(hidden().then("Tanh").quant(1 / 7, 4, signed=True)),
    "leaky": lambda: finish(hidden().then("LeakyRelu", alpha=0.2).quant(0.2, 4, signed=True)),
    "clip": lambda: finish(hidden().then("Clip", 0.0, 1.0).quant(0.2, 4)),
    "sign": lambda: finish(hidden().then("Sign")),
    "relu after the quantiser": lambda: finish(hidden().quant(0.2, 5, signed=True).then("Relu")),
    "wide, then narrow": lambda: finish(hidden().quant(2**-9, 16, signed=True).quant(0.2, 3)),
    "arithmetic after the quantiser": lambda: finish(
        hidden().quant(0.3, 2).then("Mul", [1.0, -1, 2, 0, 1]).then("Add", CHANNELS)
    ),
    "dropout": lambda: finish(hidden().quant(0.3, 2).then("Dropout").then("Identity")),
    "quantised output": lambda: hidden().quant(CHANNELS, 3, signed=True).then("Mul", -2.0),
}


@pytest.mark.filterwarnings("ignore:Output shapes disagree")  # qonnx, on a computed shape
@pytest.mark.parametrize("name", MODELS)
def test_scores_equal_qonnx_execution(name, tmp_path):
    graph = MODELS[name]()
    model, expected = read_model(graph.save(tmp_path)), graph.execute(ROWS)
    assert len(np.unique(expected)) > 5
    tolerance = 1e-5 * np.ptp(expected)
    np.testing.assert_allclose(model.network.scores(ROWS), expected, atol=tolerance)
    np.testing.assert_allclose(model.reference_scores(ROWS), expected, atol=tolerance)


@pytest.mark.parametrize(
    ("fixed", "plain"),
    [
        (lambda: start(4, 3, 4).then("Reshape", [4, 12]), start),
        (lambda: start(12), start),
        (lambda: start().then("Clip", "", 1.0), lambda: start().then("Min", 1.0)),
    ],
)
def test_files_that_qonnx_cannot_run_on_a_batch_as_they_are(fixed, plain, tmp_path):
    model, expected = (
        read_model(fixed().dense(12, 5).save(tmp_path)),
        plain().dense(12, 5).execute(ROWS),
    )
    assert np.array_equal(model.network.scores(ROWS), expected)
    assert np.array_equal(model.reference_scores(ROWS), expected)


@pytest.mark.parametrize(
    "ending",
    [
        lambda graph: graph.then("Softmax"),
        lambda graph: graph.then("LogSoftmax").then("ArgMax", axis=1),
        lambda graph: graph.then("TopK", [1], outputs=2),
        lambda graph: graph.then("Sigmoid"),
        lambda graph: graph.quant(2**-6, 16, signed=True).then("Softmax"),
    ],
)
def test_an_ending_that_keeps_the_order_is_left_out_and_said_so(ending, tmp_path):
    model = read_model(ending(hidden()).save(tmp_path))
    np.testing.assert_allclose(model.network.scores(ROWS), hidden().execute(ROWS), atol=1e-5)
    np.testing.assert_allclose(model.reference_scores(ROWS), hidden().execute(ROWS), atol=1e-5)
    assert "taken before" in model.notes[0]
    model.check_data(ROWS, 5, regression=False)
    with pytest.raises(InputError, match="For regression"):
        model.check_data(ROWS, 5, regression=True)


@pytest.mark.parametrize(("least", "bits"), [(-1, 2), (-2, 3)])
def test_weights_are_widened_only_if_they_use_the_full_range(least, bits, tmp_path):
    graph = start(1, 3)
    graph.then("MatMul", graph.weights([[least], [1], [0]], bits=2, narrow=False))
    (layer,) = read_model(graph.save(tmp_path)).network.layers
    assert (layer.weight_bits, layer.weights.ravel().tolist()) == (bits, [least, 1, 0])


@pytest.mark.parametrize(("kind", "values"), [("BIPOLAR", [-1, 1]), ("UINT2", [0, 1, 2, 3])])
def test_an_annotated_input_needs_no_settings(kind, values, tmp_path):
    graph = Graph(1, 12).then("Add", 1.0).dense(12, 5)
    wrapper = ModelWrapper(graph.proto())
    wrapper.set_tensor_datatype("x", DataType[kind])
    wrapper.save(str(tmp_path / "model.onnx"))
    network = read_model(tmp_path / "model.onnx").network
    rows = generate_features(network, 100)
    assert np.unique(rows).tolist() == values
    assert np.array_equal(network.scores(rows), graph.execute(rows))


def test_a_model_without_an_input_quantiser_needs_bits_and_a_range(tmp_path):
    graph = Graph(1, 12).then("Sub", 0.5).dense(12, 5)
    path = graph.save(tmp_path)
    for settings in ({}, {"input_bits": 8}, {"input_range": (-4, 4)}):
        with pytest.raises(InputError, match=r"(?s)MatMul_2.*input_bits.*input_range"):
            read_model(path, **settings)
    model = read_model(path, input_bits=8, input_range=(-4, 4))
    scores = model.network.scores(ROWS)
    assert np.array_equal(scores, model.reference_scores(ROWS))
    assert np.abs(scores - graph.execute(ROWS)).max() < 0.01 * np.ptp(scores)
    model.save(tmp_path / "saved.onnx")
    assert read_model(tmp_path / "saved.onnx").network.digest == model.network.digest


def test_calibration_holds_whole_numbers_exactly_and_ignores_an_outlier(tmp_path):
    graph = Graph(1, 12).dense(12, 5)
    path, counts = graph.save(tmp_path), np.rint(ROWS * 3 + 5).clip(0, 16)
    model = read_model(path, input_bits=6, calibration=counts)
    assert np.array_equal(model.network.scores(counts), graph.execute(counts))
    assert "0.00% of them" in model.notes[-1]
    wild = ROWS.copy()
    wild[0, 0] = 1000
    scores = read_model(path, input_bits=8, calibration=wild).network.scores(ROWS)
    assert np.abs(scores - graph.execute(ROWS)).mean() < 0.005 * np.ptp(scores)


def test_generated_inputs_try_every_level_and_both_extremes(tmp_path):
    network = read_model(finish(hidden().quant(0.5, 2)).save(tmp_path)).network
    codes = network.quantiser.encode(generate_features(network, 500, seed=1))
    assert codes[:2].tolist() == [[0] * 12, [15] * 12]
    assert all(len(np.unique(column)) == 16 for column in codes.T)
    assert len(np.unique(network.trace(codes)[0])) == 4


def test_external_data_is_read_and_saved_inside_the_copy(tmp_path):
    graph, folder = hidden(), tmp_path / "it's a folder"
    folder.mkdir()
    onnx.save(graph.proto(), folder / "m.onnx", save_as_external_data=True, size_threshold=0)
    read_model(folder / "m.onnx").save(tmp_path / "copy.onnx")
    scores = read_model(tmp_path / "copy.onnx").network.scores(ROWS)
    np.testing.assert_allclose(scores, graph.execute(ROWS), atol=1e-5)


@pytest.mark.parametrize(("name", "correct"), [("TFC_1W1A", 9296), ("TFC_2W2A", 9660)])
def test_published_mnist_models_reproduce_their_accuracy(name, correct, reference_data):
    def read(file, offset):
        content = gzip.decompress((reference_data / "mnist" / file).read_bytes())
        return np.frombuffer(content, np.uint8, offset=offset)

    pixels = read("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 784)
    path = reference_data / "models" / f"{name}.onnx"
    model = read_model(path, input_scale=1 / 255)
    model.check_data(pixels, 10, regression=False)
    scores = model.network.scores(pixels)
    assert np.sum(predictions(scores) == read("t10k-labels-idx1-ubyte.gz", 8)) == correct
    assert check_agreement(scores, model.reference_scores(pixels))["max_score_error"] < 1e-6
    with pytest.raises(InputError, match="input_scale"):
        read_model(path).check_data(pixels, 10, regression=False)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("unsw_nb15-mlp-w2a2", {}), ("qkeras_jettagging", {"input_bits": 8, "input_range": (-4, 4)})],
)
def test_published_models_without_data_are_exact(name, settings, reference_data):
    model = read_model(reference_data / "models" / f"{name}.onnx", **settings)
    rows = generate_features(model.network, 1000)
    scores = model.network.scores(rows)
    assert np.array_equal(scores, model.reference_scores(rows))
    assert len(np.unique(predictions(scores))) > 1
