"""The order of the stages: each property runs what it needs, once."""

import shutil
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hwflow.basics.background import in_background
from hwflow.basics.boards import BOARDS, Resources
from hwflow.basics.digest import digest
from hwflow.compiler.build import Build
from hwflow.config.schema import Config
from hwflow.data.dataset import Dataset
from hwflow.deployment.bundle import write_bundle
from hwflow.flow import hardware, imported, software
from hwflow.flow.evidence import load_encoder
from hwflow.flow.output import BUNDLE, DESIGN, ENCODER, HARDWARE, MODEL, NETWORK, SCORES, Results
from hwflow.flow.stages import Product, StageRunner
from hwflow.hardware.fit import check_fit, core_limits
from hwflow.network.integer import IntegerNetwork
from hwflow.radiation.spec import FaultSpec
from hwflow.selection.pareto.choice import selected_candidate
from hwflow.training.recipe import Recipe
from hwflow.training.spec import Candidate, resolve
from hwflow_board.errors import InputError
from hwflow_board.manifest import Manifest
from hwflow_board.sampling import spread_rows


@dataclass
class Job:
    """One config's stages, and what they have given so far for the output folder."""

    config: Config
    runner: StageRunner
    arrays: Any = None  # data in memory, instead of data.path
    module: Any = None  # a Brevitas module, instead of model.qonnx
    sections: Results = field(default_factory=dict)
    # Earlier results stay in the output folder only while none of these changes.
    fingerprints: dict[str, str | None] = field(default_factory=dict)
    files: dict[str, Path] = field(default_factory=dict)
    needs_rtl: bool = False

    @property
    def imports_model(self) -> bool:
        return bool(self.config.model.qonnx) or self.module is not None

    @property
    def is_regression(self) -> bool:
        return self.config.data.task == "regression"

    @cached_property
    def data(self) -> Product | None:
        """None for a model from elsewhere that comes without data."""
        spec, self.fingerprints["data"] = self.config.data, None
        described = spec.name or spec.path or spec.describes_table
        if self.imports_model and not described and self.arrays is None:
            return None
        seed, normalise = self.config.seed, not self.imports_model
        if self.arrays is None:
            data = software.read_data(self.runner, spec, seed, normalise)
        else:
            data = software.adopt_data(self.runner, self.arrays, spec, seed, normalise)
        self._tell(data.facts["notes"])
        self.sections["data"], self.fingerprints["data"] = data.facts, data.facts["sha256"]
        return data

    @cached_property
    def dataset(self) -> Dataset | None:
        return Dataset.load(self.data.folder) if self.data else None

    @cached_property
    def selection(self) -> tuple[Candidate, Recipe]:
        """What to train: the config's network, with the widths that a search selects."""
        config, self.fingerprints["search"] = self.config, None
        assert self.data
        assert self.dataset
        candidate, recipe = resolve(config.model, config.train, self.dataset.training, config.seed)
        if config.search is None:
            return candidate, recipe
        search = software.select_topology(
            self.runner,
            self.data,
            config.search,
            candidate,
            recipe,
            config.budget,
            config.target,
            config.model,
        )
        self._tell(search.facts["summary"])
        self.sections["search"], self.fingerprints["search"] = search.facts, digest(search.facts)
        return selected_candidate(search.facts, candidate), recipe

    @cached_property
    def plan(self) -> Product:
        config = self.config
        if self.imports_model:
            shape = self.network.shape
        else:
            assert self.dataset
            shape = self.selection[0].shape(self.dataset.training)
        plan = hardware.plan(self.runner, shape, config.target, config.budget)
        board = BOARDS[config.target.board]
        self.sections["estimate"] = plan.facts
        self.sections["target"] = {
            **config.target.model_dump(include={"board", "clock_mhz", "fps"}),
            "part": board.part,
            "capacity": asdict(board.capacity),
            "limits": asdict(core_limits(board, config.budget)),
        }
        self.sections["budget"] = config.budget.model_dump(exclude_none=True)
        self.fingerprints["design"] = digest(hardware.load_design(plan.folder))
        self.files[DESIGN] = plan.folder / DESIGN
        return plan

    @cached_property
    def model(self) -> Product:
        if self.imports_model:
            model = self._import_model()
            self.fingerprints["search"] = None
            self._tell(model.facts["network"]["notes"])
        else:
            assert self.data
            _ = self.plan  # so that a design which cannot fit is refused before training
            model = software.train(self.runner, self.data, *self.selection, self._look_ahead)
        self.sections |= model.facts
        self.fingerprints["network"] = model.facts["network"]["sha256"]
        self.fingerprints["task"] = self.config.data.task
        self.files |= {name: model.folder / name for name in (MODEL, NETWORK, ENCODER)}
        return model

    @cached_property
    def network(self) -> IntegerNetwork:
        return IntegerNetwork.load(self.model.folder / NETWORK)

    @cached_property
    def build(self) -> Build:
        design, self.needs_rtl = hardware.load_design(self.plan.folder), True
        build = hardware.compile_rtl(self.runner, self.network, design)
        self.fingerprints["rtl"] = hardware.rtl_digest(build)
        self.files[HARDWARE] = build.folder
        return build

    @cached_property
    def test_set(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The raw rows to simulate and to measure on the board, with their truth if it is known."""
        if self.dataset is None:
            return np.load(self.model.folder / imported.STIMULI), None
        rows, limit = len(self.dataset.test), self.config.simulation.max_samples
        if rows > limit:
            self.runner.observer.note(
                f"The RTL is proven on {limit:,} of {rows:,} test samples, spread over the set; "
                "simulation.max_samples raises that."
            )
        chosen = spread_rows(rows, limit)
        return self.dataset.raw_test[chosen], self.dataset.test.y[chosen]

    @cached_property
    def manifest(self) -> Manifest:
        dataset, network, build = self.dataset, self.network, self.build
        encoder, facts = load_encoder(self.model.folder / ENCODER), self.model.facts["network"]
        return Manifest(
            board=build.design.board_name,
            clock_mhz=build.design.clock_mhz,
            encoder=encoder,
            quantiser=network.quantiser,
            input_stream=build.input_stream,
            output_stream=build.output_stream,
            decoder=network.decoder,
            classes=dataset.classes if dataset else (),
            targets=dataset.targets if dataset else tuple(facts.get("targets", ())),
            pixel_peak=encoder.peak,
            network={key: facts[key] for key in ("hidden", "neurons", "weights")},
            budget=self.config.budget.model_dump(),
        )

    @cached_property
    def simulation(self) -> Product:
        simulation = hardware.simulate(
            self.runner, self.build, self.network, self.manifest, *self.test_set
        )
        self.sections["simulation"] = simulation.facts
        self.files[SCORES] = simulation.folder / SCORES
        return simulation

    def search(self) -> None:
        if self.config.search is None or self.imports_model:
            raise InputError(
                "Nothing to search: the config has no [search] table, or a model is given.",
                'Add [search] with method = "thermal", "equal-weights" or "pareto".',
            )
        _ = self.selection

    def train(self) -> None:
        _ = self.model, self.plan

    def compile(self) -> None:
        _ = self.simulation

    def synth(self) -> None:
        build = self.build
        # Yosys needs nothing from Verilator, so the two run side by side.
        counting = in_background(lambda: hardware.synthesise(self.runner, build))
        self.compile()
        counts = self.sections["synthesis"] = counting.result().facts
        used = Resources(**{name: counts[name] for name in asdict(Resources())})
        check_fit(used, build.design.board, self.config.budget, "Yosys")

    def faults(self) -> None:
        if self.is_regression and self.data is None:
            raise InputError(
                "The damage to a regression is measured against its true targets.",
                "Give the model's data in [data].",
            )
        self.compile()
        test = (self.dataset.test.x, self.dataset.test.y) if self.dataset else self.test_set
        spec, seed = self.config.faults or FaultSpec(), self.config.seed
        study = hardware.study_faults(
            self.runner, spec, self.build, self.network, self.manifest, *test, seed
        )
        self._tell(study.facts["summary"])
        self.sections["faults"] = study.facts
        self.files |= {table.name: table for table in study.folder.glob("*.csv")}

    def write_files(self, folder: Path) -> None:
        for name, source in self.files.items():
            (shutil.copytree if source.is_dir() else shutil.copyfile)(source, folder / name)
        if simulation := self.sections.get("simulation"):
            timing = {key: simulation[key] for key in ("cycles_per_sample", "latency_cycles")}
            (folder / BUNDLE).mkdir()
            scores = np.load(folder / SCORES)
            write_bundle(folder / BUNDLE, replace(self.manifest, **timing), *self.test_set, scores)

    def _import_model(self) -> Product:
        spec, seed, regression = self.config.model, self.config.seed, self.is_regression
        if self.module is None:
            return imported.import_model(self.runner, self.data, spec, seed, regression)
        if spec.qonnx or self.config.search:
            raise InputError(
                "A module is given, and the config has model.qonnx or [search] as well.",
                "Remove them from the config, or pass no module.",
            )
        return imported.import_module(self.runner, self.data, spec, seed, regression, self.module)

    def _look_ahead(self) -> None:
        if self.needs_rtl:
            hardware.prepare_simulator(self.runner, hardware.load_design(self.plan.folder))

    def _tell(self, notes: list[str]) -> None:
        for note in notes:
            self.runner.observer.note(note)
