"""The configuration of a study, which is written in each of its records."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any, Self

from pydantic import JsonValue

from fitting.data.trials import ParticipantCondition, Trials
from fitting.models.fingerprint import describe_model
from fitting.models.model import Model
from fitting.models.priors import POPULATION_PRIOR
from fitting.results.records import FORMAT
from fourinarow_env.runtime.installation import get_version


@dataclasses.dataclass(frozen=True)
class StudyManifest:
    """The configuration of a study, which every stored record must match for the study to resume.

    Attributes:
        engine_names: The name of each model's inference engine.
        seed: Seed of the study.
        settings: The budget, by stored key.
        model_descriptions: By model name, the result of `describe_model` and the label of its prior.
        digests: The digest of each unit's moves.
    """

    engine_names: Mapping[str, str]
    seed: int
    settings: Mapping[str, JsonValue]
    model_descriptions: Mapping[str, dict[str, JsonValue]]
    digests: Mapping[ParticipantCondition, str]

    @classmethod
    def create(
        cls,
        trials: Trials,
        models: list[Model],
        prior_labels: Mapping[str, str],
        engine_names: Mapping[str, str],
        settings: Mapping[str, JsonValue],
        seed: int,
    ) -> Self:
        """Describe a study.

        Args:
            trials: The moves of every unit in the data set, including those that this run does not fit.
            models: The models to fit.
            prior_labels: For each model that has a prior, a label that changes whenever the prior does.
            engine_names: The name of each model's inference engine.
            settings: The budget, by stored key.
            seed: Seed of the study.

        Returns:
            The manifest.
        """
        descriptions = {
            model.name: {**describe_model(model), "prior": prior_labels.get(model.name)} for model in models
        }
        json_descriptions = json.loads(json.dumps(descriptions, default=float))  # comparable with stored values
        digests = {unit: trials[rows].compute_digest() for unit, rows in trials.get_rows_by_unit().items()}
        return cls(engine_names, seed, settings, json_descriptions, digests)

    @property
    def estimates_prior(self) -> bool:
        """Whether any model has a population prior."""
        labels = [str(description["prior"]) for description in self.model_descriptions.values()]
        return any(label.startswith(POPULATION_PRIOR) for label in labels)

    def make_record_header(self, model_name: str) -> dict[str, Any]:
        """Return the fields of `RunRecord` for a record of the model `model_name`."""
        return {
            "format_version": FORMAT,
            "package_version": get_version(),
            "engine": self.engine_names[model_name],
            "seed": self.seed,
            "settings": dict(self.settings),
            "model_description": self.model_descriptions[model_name],
        }
