"""The computational budget of a fit, and its named presets."""

import dataclasses

from fitting.likelihood.estimation import DEFAULT_REPEATS
from fourinarow_env.runtime.errors import validate_choices, validate_integer

_MAX_VALUE = 100_000
_MINIMA = {"costly_evaluations": 0, "particles": 64, "population_doublings": 0}
_MAXIMA = {"population_doublings": 10}


@dataclasses.dataclass(frozen=True)
class Settings:
    """The budget of a fit.

    With an emulator, only the last five attributes apply. By IBS, an evaluation counts as 1 at the model's typical
    cost, and as more above it.

    Attributes:
        scouting_evaluations: Evaluations of Fisher scoring from each initial point. The best two points get more.
        approach_evaluations: Evaluations of Fisher scoring from the best initial point.
        bads_evaluations: Evaluations of PyBADS, from the result of Fisher scoring.
        costly_evaluations: Evaluations of Fisher scoring if the best point is outside an `affordable` range.
        posterior_steps: Steps of a fit under a prior, which replace the four budgets above. A step is two
            evaluations per parameter.
        population_rounds: Rounds of estimating a population prior. In each, every unit takes two steps at half the
            repeats.
        repeats: Mean number of IBS repeats per move. The multi-start stage uses fewer, and comparisons use more. With
            an emulator, it sets the precision of the correction by IBS.
        final_repeats: Mean number of IBS repeats per move for the reported likelihoods.
        particles: The number of particles with which an emulated posterior is found.
        population_sweeps: The length of each chain that samples an emulated population.
        population_doublings: How many times that length, after the warm-up, is doubled if R-hat is too high.

    Raises:
        InputError: A value is not an integer from 1 to 100,000. `costly_evaluations` may be 0, `particles` is at
            least 64, and `population_doublings` is from 0 to 10.
    """

    scouting_evaluations: int = 72
    approach_evaluations: int = 260
    bads_evaluations: int = 50
    costly_evaluations: int = 0
    posterior_steps: int = 36
    population_rounds: int = 8
    repeats: int = 8
    final_repeats: int = DEFAULT_REPEATS
    particles: int = 1024
    population_sweeps: int = 1600
    population_doublings: int = 2

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            integer = validate_integer(name, value, _MINIMA.get(name, 1), _MAXIMA.get(name, _MAX_VALUE))
            object.__setattr__(self, name, integer)


EFFORT_PRESETS = {
    "quick": Settings(
        scouting_evaluations=40,
        approach_evaluations=160,
        posterior_steps=8,
        population_rounds=4,
        repeats=4,
        final_repeats=20,
        particles=512,
        population_sweeps=600,
        population_doublings=0,
    ),
    "default": Settings(),
    # Five times the default's evaluations, at twice the repeats.
    "thorough": Settings(
        scouting_evaluations=360,
        approach_evaluations=1300,
        bads_evaluations=250,
        costly_evaluations=200,
        posterior_steps=180,
        population_rounds=40,
        repeats=16,
        particles=4096,
        population_sweeps=8000,
    ),
}


def find_settings(settings: Settings | str) -> Settings:
    """Return `settings` itself or the preset that it names, or raise `InputError` for an unknown name."""
    if isinstance(settings, Settings):
        return settings
    validate_choices("effort", [settings], EFFORT_PRESETS)
    return EFFORT_PRESETS[settings]


def describe_settings(settings: Settings) -> dict[str, int]:
    """Return every field of `settings` by stored key. The keys and their order are part of the record format."""
    return {
        "scouting_evaluations": settings.scouting_evaluations,
        "approach_evaluations": settings.approach_evaluations,
        "bads_evaluations": settings.bads_evaluations,
        "costly_evaluations": settings.costly_evaluations,
        "posterior_steps": settings.posterior_steps,
        "population_rounds": settings.population_rounds,
        "repeats": settings.repeats,
        "final_repeats": settings.final_repeats,
        "particles": settings.particles,
        "population_sweeps": settings.population_sweeps,
        "population_doublings": settings.population_doublings,
    }
