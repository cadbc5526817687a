"""Both stacks against the Brevitas model, whose gradients come from autograd."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hwflow.training import fused
from hwflow.training.autograd import AutogradLearner
from hwflow.training.batches import BatchStream, Examples
from hwflow.training.brevitas_mlp import BrevitasMlp
from hwflow.training.padded import PaddedStack
from hwflow.training.quantisers import Quantisers
from hwflow.training.recipe import ADAM_BETAS, PAPER, default_recipe, hardened
from hwflow.training.spec import Candidate
from hwflow.training.state import BIAS, GAIN, MEAN, initial_state
from tests.training import problems

IMAGES, PRICES = problems.images(noise=0.1), problems.prices()
DEFAULT = replace(default_recipe(IMAGES), weight_decay=0.1)
CASES = {
    "paper": (IMAGES, (9, 7, 5), (1, 1, 1), PAPER),
    "paper at 3 bits": (IMAGES, (9, 7), (3, 3, 3), PAPER),
    "2 bits, shifted": (IMAGES, (9, 7, 5), (2, 2, 2), replace(DEFAULT, shift=0.5)),
    "squared loss": (IMAGES, (9, 7), (2, 2, 2), replace(DEFAULT, loss="squared")),
    "1-bit weights": (IMAGES, (6, 3, 6), (8, 1, 4), DEFAULT),
    "1-bit activations": (IMAGES, (6, 6), (4, 8, 1), DEFAULT),
    "hardened": (IMAGES, (9, 7), (2, 2, 2), replace(hardened(DEFAULT), weight_penalty=1e-3)),
    "frozen": (IMAGES, (9, 7), (5, 7, 8), replace(DEFAULT, frozen_share=1.0)),
    "no hidden layer": (IMAGES, (), (2, 2, 2), DEFAULT),
    "regression": (PRICES, (8, 8), (8, 6, 6), default_recipe(PRICES)),
}


def brevitas_and_stack(name, kind):
    """The two learners at one random state, and batches of which only the third has a rate."""
    data, hidden, bits, recipe = CASES[name]
    recipe = replace(recipe, batch_size=33)
    candidate = Candidate(hidden, *bits, seed=3)
    recipe = candidate.adapt(recipe)
    neighbour = replace(candidate, hidden=tuple(width + 2 for width in hidden[::-1]))
    state, other = (initial_state(data, each, recipe) for each in (candidate, neighbour))
    rng = np.random.default_rng(0)
    for norm in state.norms[:-1]:
        norm[GAIN], norm[BIAS] = rng.normal(0.5, 1, norm.shape[1]), rng.normal(size=norm.shape[1])
    quantisers = Quantisers.of(candidate)
    if kind == "fused":
        stack = fused.FusedLearner([neighbour, candidate], [other, state], recipe)
    else:
        stack = AutogradLearner(PaddedStack(quantisers, [other, state], recipe), recipe)
    stream = BatchStream(Examples(data, quantisers.inputs), recipe, 0, neurons=50)
    batches = next(stream.epoch())
    model = BrevitasMlp(data, quantisers, state, recipe)
    return (
        model,
        AutogradLearner(model, recipe),
        stack,
        batches._replace(rates=np.array([0, 0, 1.0])),
    )


def first_steps(batches, steps):
    per_step = ("inputs", "targets", "rates", "frozen", "starts")
    return batches._replace(**{name: getattr(batches, name)[:steps] for name in per_step})


def learnt(state):
    parts = (*state.weights, *(norm[[GAIN, BIAS]] for norm in state.norms))
    return np.concatenate([part.ravel() for part in parts])


def model_gradients(model, member=0):
    for parameter in model.parameters():
        parameter.data = parameter.grad
    return model.state(member)


def stack_gradients(stack):
    if isinstance(stack, AutogradLearner):
        return learnt(model_gradients(stack._model, 1))
    # After one step, Adam's first moment is a fixed share of the gradient.
    net = stack._networks[1]
    net.weights[0], net.affine[0] = net.weights[1], net.affine[1]
    return learnt(stack.state(1)) / (1 - ADAM_BETAS[0])


@pytest.mark.parametrize("kind", ["fused", "padded"])
@pytest.mark.parametrize("name", CASES)
class TestAgainstBrevitas:
    def test_outputs(self, name, kind):
        _, brevitas, stack, batches = brevitas_and_stack(name, kind)
        expected = brevitas.outputs(batches.inputs[0], [0])
        assert expected.std() > 0.01
        assert_allclose(stack.outputs(batches.inputs[0], [1]), expected, atol=1e-4)

    def test_loss_and_gradients(self, name, kind):
        model, brevitas, stack, batches = brevitas_and_stack(name, kind)
        batches = first_steps(batches, 1)
        assert stack.learn(batches, [0, 1])[1] == pytest.approx(
            brevitas.learn(batches, [0])[0], 1e-4
        )
        wanted = learnt(model_gradients(model))
        assert np.mean(np.abs(wanted) > 1e-5) > 0.2
        assert_allclose(stack_gradients(stack), wanted, rtol=1e-3, atol=1e-6)

    def test_optimiser_steps(self, name, kind):
        model, brevitas, stack, batches = brevitas_and_stack(name, kind)
        before, batches = model.state(), first_steps(batches, 3)
        brevitas.learn(batches, [0])
        stack.learn(batches, [0, 1])
        found, wanted = stack.state(1), model.state()
        assert np.abs(wanted.weights[0] - before.weights[0]).max() > 0.01
        for layer, norm in enumerate(wanted.norms):
            assert_allclose(found.norms[layer][MEAN:], norm[MEAN:], rtol=1e-4, atol=1e-5)
        # Where the true gradient is zero, Adam blows rounding errors up to a whole step.
        driven = np.abs(learnt(model_gradients(model))) > 1e-5
        assert driven.mean() > 0.2
        assert_allclose(learnt(found)[driven], learnt(wanted)[driven], atol=1e-4)


def test_the_padded_stack_keeps_every_tensor_on_its_device():
    """PyTorch's meta device refuses to mix with the CPU, as a GPU does."""
    data, hidden, bits, recipe = CASES["hardened"]
    candidate = Candidate(hidden, *bits, seed=0)
    stack = PaddedStack(Quantisers.of(candidate), [initial_state(data, candidate, recipe)], recipe)
    stack.to("meta")
    make = stack.weights()[0].new_empty
    outputs = stack.disturbed(make(5, 42), make(stack.neurons, 5), make(stack.neurons, 5), False)
    outputs.sum().backward()
    assert all(parameter.grad.is_meta for parameter in stack.parameters())
