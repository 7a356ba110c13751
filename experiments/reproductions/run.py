"""Running a reproduction by name, and saving its findings and its figure."""

import dataclasses
import os
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import fitting
from experiments.reproductions import expertise, moves, openings, responses, sampling, states, turing
from experiments.reproductions.context import ReproductionContext
from experiments.reproductions.findings import ReproductionOutput
from experiments.result_files import encode_results
from fitting.inference import find_settings
from fitting.models import POPULATION_PRIOR, PUBLISHED_PRIOR, REFERENCE_PRIOR
from fitting.storage import Source, create_directory, write_derived_files
from fourinarow_env import InputError, use_threads
from fourinarow_env.runtime.errors import validate_choices, validate_integer

_REPRODUCTIONS: dict[str, Callable[[ReproductionContext], ReproductionOutput]] = {
    "states": states.reproduce_state_count,
    "myopic": moves.reproduce_myopic_comparison,
    "statistics": moves.reproduce_summary_statistics,
    "turing": turing.reproduce_turing_test,
    "generalization": responses.reproduce_generalization,
    "response_times": responses.reproduce_response_times,
    "expertise": expertise.reproduce_expertise,
    "time_pressure": expertise.reproduce_time_pressure,
    "repetition": openings.reproduce_repetition,
    "opening_book": openings.reproduce_opening_book,
    "ibs": sampling.reproduce_ibs_comparison,
}
NAMES = tuple(_REPRODUCTIONS)

_NAMES_WITHOUT_FITS = ("states", "turing", "repetition", "ibs")
_NO_PRIOR = "none"
_PRIOR_NAMES = (POPULATION_PRIOR, PUBLISHED_PRIOR, REFERENCE_PRIOR, _NO_PRIOR)


@dataclasses.dataclass(frozen=True, eq=False)
class Reproduction:
    """The result of `reproduce`.

    Attributes:
        findings: One row per quantity, with the columns `finding`, `published`, `ours` and `error`.
        files: The paths of `findings.csv` and of the figure in each format.
    """

    findings: pd.DataFrame
    files: list[Path]


def reproduce(
    name: str,
    out: str | os.PathLike[str],
    data: str | os.PathLike[str] | None = None,
    *,
    fits: Source | None = None,
    prior: str | None = POPULATION_PRIOR,
    settings: fitting.Settings | str = "default",
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Reproduction:
    """Reproduce a published result, and write its findings and figure to `out/results/NAME`.

    If it fits under a prior, the directory is `out/results/NAME_PRIOR`.

    Args:
        name: A name that `fourinarow reproduce --help` lists, such as "expertise".
        out: The directory for the results and the fits, from which the same call resumes.
        data: A directory that contains the authors' files, at any depth. Missing public files are downloaded.
        fits: Parameters to analyse instead of fitting, such as the published ones.
        prior: The prior of the fits: "population", "published" or "reference". With "none" or None, the fits are by
            the published method, which is maximum likelihood by IBS.
        settings: The settings of the fits, or the name of a preset.
        seed: Seed of the fits and the analyses.
        jobs: The number of parallel workers. By default, every core is used.
        progress: Whether to report progress.

    Returns:
        The findings, and the paths of the files that were written.

    Raises:
        InputError: An argument is invalid, or a required data set is neither in `data` nor public.
    """
    validate_choices("reproduction", [name], NAMES)
    if data is not None and not Path(data).is_dir():
        raise InputError(f"data must be a directory, got {data}")
    if fits is not None and name in _NAMES_WITHOUT_FITS:
        raise InputError(f"fits cannot be specified for the reproduction {name}, which uses no fits")
    context = ReproductionContext(
        data_directory=None if data is None else Path(data),
        output_directory=Path(out),
        fits=fits,
        prior=_select_prior(prior, is_fitting=fits is None and name not in _NAMES_WITHOUT_FITS),
        seed=validate_integer("seed", seed, minimum=0),
        settings=find_settings(settings),
        progress=progress,
    )
    results_directory = Path(out, "results", context.append_prior_name(name))
    create_directory(results_directory)
    with use_threads(jobs):
        findings, figure = _REPRODUCTIONS[name](context)
    table = pd.DataFrame(findings)
    contents = encode_results(results_directory, {"findings": table}, {"figure": figure})
    write_derived_files(contents)
    return Reproduction(table, list(contents))


def _select_prior(prior: str | None, *, is_fitting: bool) -> str | None:
    """Return the value of `ReproductionContext.prior`, or raise `InputError` if `prior` is unknown or has no effect."""
    prior = _NO_PRIOR if prior is None else prior
    validate_choices("prior", [prior], _PRIOR_NAMES)
    if not is_fitting and prior not in (POPULATION_PRIOR, _NO_PRIOR):
        raise InputError(
            f"prior={prior!r} has no effect: nothing is fitted if fits is specified, "
            f"or in the reproductions {', '.join(_NAMES_WITHOUT_FITS)}"
        )
    return prior if is_fitting and prior != _NO_PRIOR else None
