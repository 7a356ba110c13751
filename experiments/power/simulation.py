"""Simulating a whole study, and analysing it as `fit --prior population --formula` would."""

import dataclasses

import numpy as np
import pandas as pd

from experiments.analysis.draw_regression import Coefficient, regress_draws, stack_draws
from experiments.power.scenario import CONDITIONS, SampleSize, Scenario
from fitting.execution import open_executor
from fitting.inference import EmulatorEngine, Population, Settings
from fitting.regression import Design, make_design
from fourinarow_env.runtime.progress import ProgressCallback
from fourinarow_env.runtime.rng import derive_seed


@dataclasses.dataclass(frozen=True, eq=False)
class StudyJob:
    """A job that simulates one study of `scenario` at `size` from `seed`, and fits it with `settings`."""

    scenario: Scenario
    size: SampleSize
    settings: Settings
    seed: int

    def run(self, on_progress: ProgressCallback) -> Coefficient:
        """Return the estimate of the effect, and call `on_progress` with fractions that sum to 1."""
        design, population = self._fit_population(on_progress)
        values = stack_draws(population.draws_by_unit.values(), self.scenario.parameter)
        participants = pd.Index([unit.participant for unit in population.draws_by_unit])
        _, effect = regress_draws(values, design.terms.to_numpy(), participants)
        return effect

    def _fit_population(self, on_progress: ProgressCallback) -> tuple[Design, Population]:
        """Return the study's design and its joint posterior, and call `on_progress` with fractions that sum to 1."""
        scenario = self.scenario
        trials_by_unit = scenario.simulate_study(self.size, np.random.default_rng(derive_seed(self.seed, "moves")))
        name = scenario.parameter.name
        design = make_design([f"{name} ~ condition"], None, (), list(trials_by_unit), [name], CONDITIONS)
        engine = EmulatorEngine(scenario.emulator, self.settings)
        with open_executor(None, None, use_processes=False) as executor:
            population = engine.estimate_population(
                scenario.model, trials_by_unit, design, derive_seed(self.seed, "population"), executor, on_progress
            )
        return design, population
