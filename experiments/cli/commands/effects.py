"""The effects that `fit` writes for a formula."""

from pathlib import Path

from experiments.cli.output import print_table


def write_effects(directory: Path, models: list[str], seed: int) -> None:
    """Print and save the effects of each of `models` in the study `directory`, with metrics simulated from `seed`."""
    import pandas as pd

    from experiments import analysis
    from experiments.figures.effects import plot_effects, plot_participants
    from experiments.result_files import encode_results
    from fitting.storage import write_derived_files

    studies = [analysis.load_study(directory, model=model, seed=seed) for model in models]
    effects_by_model = {study.model.name: analysis.estimate_effects(study) for study in studies}
    for model_name, effects in effects_by_model.items():
        print(f"\nEffects in the model {model_name}, with 95% intervals")
        print_table(effects.table, ".3g", {"p": ".3f"}, show_index=False)
    table = pd.concat([effects.table.assign(model=name) for name, effects in effects_by_model.items()])
    first_effects = next(iter(effects_by_model.values()))
    figures = {"effects": plot_effects(first_effects), "effects_by_participant": plot_participants(first_effects)}
    write_derived_files(encode_results(directory, {"effects": table}, figures))
    print(f"\nSaved in {directory / 'effects.csv'}, with the figures {' and '.join(figures)}")
