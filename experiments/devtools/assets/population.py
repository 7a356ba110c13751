"""The participants with whom the workbench compares a user."""

from pathlib import Path

import pandas as pd

from experiments.analysis.metric_draws import sample_metrics
from fitting.models import MAIN
from fitting.results import read_fitted_rows
from fitting.storage import write_output_files
from fourinarow_env import InputError
from fourinarow_env.runtime.progress import track_progress

POPULATION_FILENAME = "population.csv"
PRIOR_FILENAME = "population_prior.csv"


def build_population(study_directory: Path, output_directory: Path) -> None:
    """Write each participant's posterior medians of the parameters and metrics, and the population's prior.

    Args:
        study_directory: A study of `main` under the prior "population", without cross-validation.
        output_directory: An existing directory, which receives `POPULATION_FILENAME` and `PRIOR_FILENAME`.

    Raises:
        InputError: `study_directory` is not such a study, or a file cannot be written.
    """
    fits = read_fitted_rows(study_directory, MAIN)
    prior_path = study_directory / "priors.csv"
    if not prior_path.exists() or any(fit.fold is not None for fit in fits):
        raise InputError(f"{study_directory} must be fitted with --prior population and without --cv")
    rows = []
    with track_progress("Metrics", len(fits)) as on_progress:
        for fit in fits:
            rows.append({"participant": fit.unit.participant, **fit.values, **sample_metrics([fit]).get_median()})
            on_progress(1)
    table = pd.DataFrame(rows).to_csv(index=False, float_format="%.4g", lineterminator="\n")
    write_output_files(
        {
            output_directory / POPULATION_FILENAME: table.encode(),
            output_directory / PRIOR_FILENAME: prior_path.read_bytes(),
        }
    )
