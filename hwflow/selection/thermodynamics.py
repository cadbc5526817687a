"""Form factors, inverse temperatures, spectral radius and equilibrium, after Cormenier et al."""

from collections.abc import Sequence

import numpy as np


def form_factors(hidden: Sequence[int]) -> np.ndarray:
    """Each hidden layer's share of the neurons."""
    return np.array(hidden) / sum(hidden)


def inverse_temperatures(hidden: Sequence[int], variances: Sequence[float]) -> np.ndarray:
    """Beta, from the variance of the latent weights between each pair of hidden layers."""
    return np.sqrt(sum(hidden) * np.array(variances, float) / 2)


def spectral_radius(hidden: Sequence[int], beta: Sequence[float] | np.ndarray) -> float:
    """Rho: the top eigenvalue of M[p, q] = 2 beta^2 alpha[q], for neighbouring layers p and q."""
    alpha = form_factors(hidden)
    # M is similar to the symmetric matrix of the geometric means of its opposite entries.
    coupling = 2 * np.square(beta) * np.sqrt(alpha[:-1] * alpha[1:])
    return float(np.linalg.eigvalsh(np.diag(coupling, -1))[-1])


def in_equilibrium(betas: Sequence[Sequence[float]] | np.ndarray) -> bool:
    """Whether all the bands of mean +- sd overlap. `betas` has a row for each seed."""
    mean, spread = np.mean(betas, axis=0), np.std(betas, axis=0)
    return bool((mean - spread).max() <= (mean + spread).min())
