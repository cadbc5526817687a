"""Simulators with the RTL's own assertions on."""

import tempfile
from pathlib import Path

import numpy as np

from hwflow.compiler.compile import compile_network
from hwflow.simulation.verilator import obtain_simulator


def simulate(network, design, parent):
    build = compile_network(network, design, Path(tempfile.mkdtemp(dir=parent)))
    return obtain_simulator(build, assertions=True)


def assert_exact(simulator, network, codes):
    """Every layer's outputs, and not only the scores, equal the network's."""
    for found, expected in zip(simulator.trace(codes), network.trace(codes), strict=True):
        np.testing.assert_array_equal(found, expected)
