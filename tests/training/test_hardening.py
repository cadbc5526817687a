import numpy as np

from hwflow.basics.budget import Budget
from hwflow.data.load import load_dataset
from hwflow.data.spec import DataSpec
from hwflow.hardware.optimiser import plan_design
from hwflow.hardware.spec import TargetSpec
from hwflow.radiation.exhaustive import total_flip_rate
from hwflow.training.integer import integer_network
from hwflow.training.spec import ModelSpec, TrainSpec, resolve
from hwflow.training.stack import train_stack


def damage_and_accuracy(data, harden, seed):
    candidate, recipe = resolve(ModelSpec(), TrainSpec(harden=harden), data, seed)
    [outcome] = train_stack(data, [candidate], recipe, curve_points=1)
    network = integer_network(data, candidate, outcome.state)
    design = plan_design(network.shape, TargetSpec(), Budget())
    features = np.concatenate([data.train.x, data.validation.x])
    return total_flip_rate(network, design, features), outcome.validation["accuracy"]


def test_upsets_change_fewer_predictions_of_a_hardened_network():
    data = load_dataset(DataSpec(), 0).training
    plain, hardened = (
        np.mean([damage_and_accuracy(data, harden, seed) for seed in range(8)], axis=0)
        for harden in (False, True)
    )
    assert hardened[0] < 0.8 * plain[0]
    assert hardened[1] > plain[1] - 2
