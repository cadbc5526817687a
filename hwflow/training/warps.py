"""Small random distortions of images, which make a training set go further."""

import numpy as np

from hwflow.training.recipe import Recipe

_POOL_VALUES = 2**20
_WARPS_AT_ONCE = 64  # one for each sample would take as long as the training itself


class Warps:
    """A pool of affine maps to the nearest pixel. What comes from outside the frame is 0."""

    def __init__(self, shape: tuple[int, int], recipe: Recipe, rng: np.random.Generator) -> None:
        pixels, sides = shape[0] * shape[1], np.array(shape)[:, None]
        count, centre = max(_POOL_VALUES // pixels, _WARPS_AT_ONCE), (sides - 1) / 2
        matrices = np.eye(2) + rng.normal(0, recipe.stretch, (count, 2, 2))
        matrices[rng.random(count) < recipe.mirror, 1] *= -1
        moves = rng.normal(0, recipe.shift, (count, 2, 1))
        offsets = np.indices(shape).reshape(2, -1) - centre
        self._sources, self._rng = np.empty((count, pixels), np.int32), rng
        for sources, matrix, move in zip(self._sources, matrices, moves, strict=True):
            places = np.rint(matrix @ offsets + centre + move)
            inside = ((places >= 0) & (places < sides)).all(axis=0)
            sources[:] = np.where(inside, places[0] * shape[1] + places[1], pixels)

    def apply(self, images: np.ndarray) -> np.ndarray:
        """`images` has a row for each. Neighbouring rows get different warps."""
        framed, warped = np.pad(images, ((0, 0), (0, 1))), np.empty_like(images)
        for first, warp in enumerate(self._rng.integers(len(self._sources), size=_WARPS_AT_ONCE)):
            rows = slice(first, None, _WARPS_AT_ONCE)
            warped[rows] = framed[rows].take(self._sources[warp], axis=1)
        return warped
