"""Screens networks on a short schedule, breeds the leaders, and trains the best to full length."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, cycle, islice

import numpy as np

from hwflow.selection.pareto.goal import Goal, loss
from hwflow.selection.pareto.point import Point
from hwflow.selection.pareto.proposals import Choices
from hwflow.selection.space import Space
from hwflow.selection.sweep import Sweep
from hwflow.selection.trial import Job, Trial
from hwflow.training.recipe import Recipe
from hwflow.training.spec import Candidate
from hwflow_board.errors import InputError

_SCREENING_SHARE = 1 / 8  # of the epochs
_TRIES_PER_POINT = 10
_PARENTS = 6


@dataclass
class Explorer:
    space: Space
    choices: Choices
    goal: Goal
    sweep: Sweep
    screened: list[Point] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    refusals: dict[Candidate, InputError] = field(default_factory=dict)
    _points: dict[Candidate, Point] = field(default_factory=dict)

    @property
    def short_recipe(self) -> Recipe:
        recipe = self.space.recipe
        return replace(recipe, epochs=max(round(recipe.epochs * _SCREENING_SHARE), 1))

    @property
    def finished(self) -> list[Point]:
        return [point for point in self.screened if point.trials]

    def plan(self, candidate: Candidate) -> Point | None:
        """None if the folding optimiser cannot fit it."""
        if candidate not in self._points and candidate not in self.refusals:
            try:
                design = self.space.design(candidate)
                self._points[candidate] = Point.of(candidate, design, self.space.data)
            except InputError as refusal:
                self.refusals[candidate] = refusal
        return self._points.get(candidate)

    def fit(self, candidate: Candidate) -> Point | None:
        """The widest version of the candidate that can be built."""
        self.sweep.check_time()
        versions = list(self.choices.shrinking(candidate))
        # Many candidates share their narrowest version, so hopeless ones cost little.
        return self.plan(versions[-1]) and next(filter(None, map(self.plan, versions)))

    def propose(self, count: int, draw: Callable[[], Candidate]) -> list[Point]:
        """Up to `count` new points; fewer if the space is running out of them."""
        found: list[Point] = []
        for _ in range(count * _TRIES_PER_POINT):
            point = self.fit(draw())
            if point and not point.screening and point not in found:
                found.append(point)
            if len(found) == count:
                break
        return found

    def breed(self, count: int, rng: np.random.Generator) -> list[Point]:
        parents = cycle([point.candidate for point in islice(self.leaders(), _PARENTS)])
        return self.propose(count, lambda: self.choices.mutate(next(parents), rng))

    def screen(self, points: Iterable[Point], note: str) -> None:
        new = [point for point in dict.fromkeys(points) if not point.screening]
        trials = self.sweep.train([Job(point.candidate, self.short_recipe) for point in new], note)
        for point, trial in zip(new, trials, strict=True):
            point.screening = point.measure([trial])
            if self.goal.metric == "damage":
                point.screening |= point.measure_damage(trial, self.space.data)
        self.screened += new
        self.trials += trials

    def finish(self, points: Iterable[Point], seeds: int, note: str) -> None:
        """Train each to full length on the first `seeds` seeds."""
        owed = [
            (point, Job(replace(point.candidate, seed=seed), self.space.recipe))
            for point in dict.fromkeys(points)
            for seed in self.space.seeds(seeds)[len(point.trials) :]
        ]
        trials = self.sweep.train([job for _, job in owed], note)
        for (point, _), trial in zip(owed, trials, strict=True):
            point.trials.append(trial)
            if "damage" in self.goal.objectives and not point.damage:
                point.damage = point.measure_damage(trial, self.space.data)
        self.trials += trials

    def settle_for_screening(self) -> None:
        """With no time for full trainings, let the short ones stand for them."""
        short = {trial.candidate: trial for trial in self.trials}
        for point in self.screened:
            point.trials = [short[point.candidate]]
        known = self.screened[0].screening
        self.goal = replace(
            self.goal, objectives=tuple(n for n in self.goal.objectives if n in known)
        )
        for point in self.screened if "damage" in known else ():
            point.damage = {"damage": point.screening["damage"]}

    def leaders(self, turn: int = 0) -> Iterator[Point]:
        """The most promising first: two by the goal, then one by another objective, and so on.

        Those others widen the front, and `turn` rotates them. A network that learns nothing is the
        cheapest, so costs rank only the more accurate half. Rob counts errors by itself.
        """
        points = self.allowed(self.screened)
        by_goal = sorted(points, key=lambda at: self.goal.rank(at.screening, self._forecast(at)))
        accurate = sorted(points, key=lambda at: self.goal.error(at.screening))
        accurate = accurate[: (len(points) + 1) // 2]
        others = [
            _best_first(points if name == "robustness" else accurate, name)
            for name in self.goal.objectives
            if name != self.goal.metric and points and name in points[0].screening
        ] or [by_goal]
        turn %= len(others)
        wide = chain.from_iterable(zip(*others[turn:], *others[:turn], strict=False))
        return _interleave(iter(by_goal), wide)

    def ranked(self) -> list[Point]:
        """The fully trained points that may be selected, the best first."""
        return sorted(self.allowed(self.finished), key=lambda at: self.goal.rank(at.values))

    def allowed(self, points: list[Point]) -> list[Point]:
        """A baseline may lie outside what the user left free."""
        return [point for point in points if self.choices.allow(point.candidate.hidden)]

    def _forecast(self, point: Point) -> float:
        """Its error at full length, from how those with similar screening errors improved."""
        error = self.goal.error
        pairs = sorted((error(at.screening), error(at.values)) for at in self.finished)
        short, full = np.array(pairs or [(1, 1)]).T + 1e-12
        return error(point.screening) * float(
            np.interp(error(point.screening), short, full / short)
        )


def _best_first(points: list[Point], objective: str) -> list[Point]:
    return sorted(points, key=lambda point: loss(point.screening, objective))


def _interleave(main: Iterator[Point], side: Iterator[Point]) -> Iterator[Point]:
    """Two new points from `main`, which holds them all, for each new one from `side`."""
    seen: set[Point] = set()
    for source in cycle((main, main, side)):
        if point := next((point for point in source if point not in seen), None):
            seen.add(point)
            yield point
        elif source is main:
            return
