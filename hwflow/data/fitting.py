"""Fits the encoding of each column to the training rows."""

import unicodedata
from collections import Counter
from dataclasses import dataclass

import numpy as np

from hwflow_board.columns import CategoryColumn, NumberColumn, match_names
from hwflow_board.errors import InputError
from hwflow_board.features import FeatureEncoder, listing
from hwflow_board.sampling import spread_rows

MAX_CATEGORIES = 100
_FEW_CATEGORIES = 20
_QUANTILE_ROWS = 100_000
_SHARES = np.array([0, 0.001, 0.01, 0.05, *np.linspace(0.1, 0.9, 9), 0.95, 0.99, 0.999, 1])
_TAIL = 3  # the stretches at each end that lie outside the middle 90%
_LONGEST_TAIL = 0.3  # times the span of the middle 90%: as in a normal distribution


@dataclass(frozen=True, eq=False)
class TableFit:
    """A table's columns, each float64 or text, and what else its encoder must know."""

    columns: dict[str, np.ndarray]
    layout: tuple[str, ...]
    labels: tuple[str, ...]
    missing: tuple[str, ...]
    decimal: str
    kept: frozenset[str]  # used even if they look like identifiers
    normalise: bool
    lacked_labels: bool  # rows were left out for that, and may be the very ones to predict

    def __call__(self, rows: np.ndarray) -> tuple[FeatureEncoder, list[str]]:
        """The encoder for these training rows, and what the user should know of it."""
        rows = np.sort(rows)
        numeric = {name: cells for name, cells in self.columns.items() if cells.dtype.kind == "f"}
        # Where the data has no gaps at all, a gap in a new row is more likely a fault.
        fills = self.lacked_labels or any(np.isnan(cells).any() for cells in numeric.values())
        fitted = {
            name: self._number(name, cells[rows], fills)
            if name in numeric
            else self._category(name, cells[rows])
            for name, cells in self.columns.items()
        }
        columns = tuple(column for column in fitted.values() if column)
        if not columns:
            raise InputError(
                f"No column is left to learn from among {listing(self.layout)}.",
                "Check data.ignore and data.separator, or name a column in data.keep.",
            )
        width = sum(column.width for column in columns)
        encoder = FeatureEncoder(width, None, columns, self.layout, self.labels)
        found = {
            "Numbers": list(numeric),
            "Categories": [c.name for c in columns if isinstance(c, CategoryColumn)],
            "Some categories differ only in case or punctuation, and are kept apart, in": [
                c.name
                for c in columns
                if isinstance(c, CategoryColumn) and _has_twins(c.categories)
            ],
            "Left out as identifiers or dates, unless data.keep names them": [
                name for name, column in fitted.items() if column is None
            ],
            "Constant or empty in the training rows": [
                c.name for c in columns if isinstance(c, NumberColumn) and len(c.knots) == 1
            ],
            "Infinite values count as the column's extremes in": [
                name for name, cells in numeric.items() if np.isinf(cells).any()
            ],
        }
        notes = [f"{title}: {listing(names)}." for title, names in found.items() if names]
        return encoder, [*notes, *describe_gaps(encoder, self.columns), f"{width:,} features."]

    def _number(self, name: str, values: np.ndarray, fills: bool) -> NumberColumn:
        finite = np.isfinite(values)
        has_gaps = not finite.all() and bool(np.isnan(values).any())
        if not finite.all():
            values = values[finite] if finite.any() else np.zeros(1)
        sample = np.sort(values[spread_rows(len(values), _QUANTILE_ROWS)])
        fill = float(sample[len(sample) // 2]) if fills else None
        if not self.normalise:
            return NumberColumn(name, fill=fill, missing=self.missing, decimal=self.decimal)
        quantiles = sample[np.rint(_SHARES * (len(sample) - 1)).astype(int)]
        quantiles[0], quantiles[-1] = values.min(), values.max()
        return NumberColumn(name, *_curve(quantiles), fill, has_gaps, self.missing, self.decimal)

    def _category(self, name: str, texts: np.ndarray) -> CategoryColumn | None:
        counts = Counter(texts.tolist())
        common = sorted(counts, key=lambda text: (-counts[text], text))[:MAX_CATEGORIES]
        given = len(texts) - counts[""]
        covered = sum(counts[text] for text in common if text and counts[text] > 1)
        if len(counts) > _FEW_CATEGORIES and 2 * covered < given and name not in self.kept:
            return None
        return CategoryColumn(name, tuple(sorted(common)), self.missing)


def _curve(quantiles: np.ndarray) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Knots and levels of a map to [0, 1] that spends the input's few bits where the rows are.

    It is a straight line, except that long tails are shortened and crowded stretches widened.
    """
    spans = np.diff(quantiles)
    if not spans.any():
        return (float(quantiles[0]),), (0.0,)
    middles = (quantiles[-1 - place] - quantiles[place] for place in range(_TAIL, -1, -1))
    straight = spans / next(span for span in middles if span)
    longest = np.full(len(spans), np.inf)
    longest[:_TAIL] = longest[-_TAIL:] = _LONGEST_TAIL
    rising = spans > 0
    lengths = straight.clip(np.diff(_SHARES) / 2, longest)[rising]
    knots, levels = quantiles[np.append(True, rising)], np.append(0, lengths.cumsum())
    # Knots where the slope does not change only slow the encoder down.
    stretch = lengths / straight[rising]
    bends = np.concatenate([[True], stretch[1:] != stretch[:-1], [True]])
    return tuple(knots[bends].tolist()), tuple((levels[bends] / levels[-1]).tolist())


def _has_twins(texts: tuple[str, ...]) -> bool:
    plain = {unicodedata.normalize("NFKC", text).casefold().rstrip(".") for text in texts}
    return len(plain) < len(texts)


def describe_gaps(encoder: FeatureEncoder, columns: dict[str, np.ndarray]) -> list[str]:
    """Notes on the values that the encoder has to stand in for."""
    filled, unknown = [], []
    for column in encoder.columns:
        cells = columns[column.name]
        if isinstance(column, NumberColumn):
            if count := int(np.isnan(cells).sum()):
                filled.append(f"{column.name!r} ({count:,})")
            continue
        given = set(cells.tolist())
        if others := sorted(given.difference(match_names(given, column.categories))):
            unknown.append(
                f"Categories of {column.name!r} that are new or too rare to have a feature, "
                f"and count as none: {listing(others, 3)}."
            )
    gaps = f"Missing numbers take the training median in: {listing(filled, spell=str)}."
    return [gaps, *unknown] if filled else unknown
