"""The restriction of a model to players who do not search."""

from fitting.models.model import Model

# Either leaves one iteration, which only evaluates the root's moves.
_NO_SEARCH = {"stop_probability": 1.0, "search_probability": 0.0}


def can_disable_search(model: Model) -> bool:
    """Return whether the bounds of `model` include a player who does not search."""
    return any(_NO_SEARCH.get(parameter.name) in (parameter.lower, parameter.upper) for parameter in model.free)


def disable_search(model: Model) -> Model:
    """Return `model` with its search parameters fixed, such that it does not search."""
    return model.fix(**{name: value for name, value in _NO_SEARCH.items() if name in model.parameter_names})
