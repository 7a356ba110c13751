"""The input of a reproduction: its options, and access to the authors' data and to fits."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

import fitting
from experiments.analysis import Study, load_study
from fitting.data import PUBLIC_DATASETS, Dataset
from fitting.inference import IBS_ENGINE
from fitting.storage import Source
from fitting.study import AUTOMATIC_ENGINE
from fourinarow_env import InputError
from fourinarow_env.runtime.log import logger

# In order of preference. The `games-*` exports of the authors' website include the computer opponents' moves, and the
# other files include the published folds.
_FILENAMES_BY_DATASET = {
    "human_vs_human": ("human_vs_human.csv", "games-hvh.csv"),
    "generalization": ("games-gen.csv", "generalization.csv"),
    "time_pressure": ("games-time.csv",),
    "learning": ("learning.csv", "games-learn.csv"),
    "mobile": ("mobile.csv",),
    "choices": ("2afc.csv",),
    "evaluations": ("eval.csv",),
    "turing": ("turing.csv",),
}


@dataclasses.dataclass(frozen=True)
class ReproductionContext:
    """The validated arguments of `reproduce`.

    Attributes:
        data_directory: The directory that is searched recursively for the authors' files, if any.
        output_directory: The parent directory of the studies.
        fits: Existing fits to analyse instead of fitting, if any.
        prior: The name of the prior of the fits, or None for the published method: maximum likelihood by IBS.
        settings: The settings of the fits.
        seed: Seed of the fits and the analyses.
        progress: Whether to report progress.
    """

    data_directory: Path | None
    output_directory: Path
    fits: Source | None
    prior: str | None
    settings: fitting.Settings
    seed: int
    progress: bool

    def append_prior_name(self, name: str) -> str:
        """Return the directory name for `name`, which keeps the fits and the results of different priors apart."""
        return name if self.prior is None else f"{name}_{self.prior}"

    def find_data_file(self, dataset_name: str) -> Path:
        """Return the file of `dataset_name` in the data directory, or else download it if it is public."""
        filenames = _FILENAMES_BY_DATASET[dataset_name]
        if self.data_directory is not None:
            paths = [path for filename in filenames for path in sorted(self.data_directory.rglob(filename))]
            if paths:
                return paths[0]
        if dataset_name in PUBLIC_DATASETS:
            return fitting.download(dataset_name)
        raise InputError(
            f"this reproduction requires the authors' {dataset_name} data: "
            f"pass --data, a directory with {' or '.join(filenames)}"
        )

    def read_dataset(self, dataset_name: str) -> Dataset:
        """Read the data set `dataset_name`, skipping invalid rows."""
        path = self.find_data_file(dataset_name)
        dataset = fitting.read_dataset(path, skip_invalid=True)
        if self.progress:
            logger.info(f"{path}: {dataset.format_summary()}")
        return dataset

    def fit_models(
        self,
        study_name: str,
        trials: fitting.Trials,
        models: str | Sequence[str] = "main",
        *,
        cv: bool = False,
        fold: int | None = None,
        fixed: Mapping[str, float] | None = None,
        engine: str = AUTOMATIC_ENGINE,
    ) -> Source:
        """Fit models, unless the context has existing fits.

        Args:
            study_name: The subdirectory of the output directory in which the fits are saved, without the prior.
            trials: The moves to fit.
            models: The names of the models.
            cv: Whether to cross-validate on every fold.
            fold: A single fold to hold out.
            fixed: The value of each parameter that is not fitted.
            engine: The inference engine under a prior.

        Returns:
            The existing fits, or else the study's directory.
        """
        if self.fits is not None:
            return self.fits
        study_path = self.output_directory / self.append_prior_name(study_name)
        fitting.fit(
            trials,
            models,
            out=study_path,
            cv=cv,
            fold=fold,
            fixed=fixed,
            prior=self.prior,
            engine=IBS_ENGINE if self.prior is None else engine,
            settings=self.settings,
            seed=self.seed,
            progress=self.progress,
        )
        return study_path

    def load_study(self, fits: Source, trials: fitting.Trials, model: str | None = None) -> Study:
        """Match the `fits` of `model` to `trials`."""
        return load_study(fits, trials, model, seed=self.seed, progress=self.progress)

    def fit_main_model(self, dataset_name: str, *, cv: bool = False) -> Study:
        """Fit the main model to the data set `dataset_name`, with cross-validation if `cv`, and load the study."""
        trials = self.read_dataset(dataset_name).trials
        study_name = f"{dataset_name}_cv" if cv else dataset_name
        return self.load_study(self.fit_models(study_name, trials, cv=cv), trials)
