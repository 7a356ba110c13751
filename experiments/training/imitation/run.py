"""Training a network to predict human moves. `docs/models/human_net.md` describes the method."""

from agents import LargeNetwork, Network
from agents.network.large import LargeWeights
from agents.network.weights import Weights, compute_array_shapes
from agents.pretrained.players import LARGE_TRAIT_COUNT, TRAIT_COUNT, load_human_net
from fitting import Trials, find_model, read_trials
from fitting.data import Sources
from fitting.likelihood import MoveSketch, hash_training_splits, validate_no_leakage
from fitting.study import find_emulator
from fourinarow_env import InputError, use_threads
from fourinarow_env.runtime.errors import validate_choices, validate_integer
from fourinarow_env.runtime.installation import require_extra

_CHANNEL_COUNT = 32
_ROUND_COUNT = 3
_MAX_EPOCHS = 1000
_PRETRAINING_MODEL_NAME = "extended"


def imitate(
    moves: Sources | Trials,
    *,
    from_scratch: bool = False,
    fold: int | None = None,
    epochs: int = 10,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Network:
    """Fine-tune `human_net` on observed moves, or train a new network with its architecture.

    Args:
        moves: The observed moves, or anything that `read_trials` accepts.
        from_scratch: Whether to start from random weights instead of from `human_net`.
        fold: A fold to exclude from training, so that a fit can use it as a test fold.
        epochs: The number of passes over the moves.
        seed: Seed of the training, and of the folds if `moves` has none.
        jobs: The number of cores to use, by default all. The result does not depend on it.
        progress: Whether to display progress.

    Returns:
        The network, which records hashes of its training moves.

    Raises:
        InputError: An argument is invalid, the `rl` extra is missing, or `human_net` was trained on `fold`.
    """
    require_extra("rl", "training")
    epochs = validate_integer("epochs", epochs, maximum=_MAX_EPOCHS)
    seed = validate_integer("seed", seed, minimum=0)
    base_network = None if from_scratch else load_human_net()
    training_trials, training_hashes = _select_training_trials(moves, fold, seed, base_network)

    from agents.network.shards import use_single_torch_thread
    from experiments.training.imitation.trainer import BehaviourCloningTrainer

    move_sketches = [MoveSketch.from_trials(training_trials).to_text()]
    initialisation: Weights | dict[str, tuple[int, ...]]
    if base_network is None:
        initialisation = compute_array_shapes(
            _CHANNEL_COUNT, _ROUND_COUNT, has_stone_states=True, trait_count=TRAIT_COUNT
        )
    else:
        initialisation = base_network.weights
        training_hashes = [*base_network.weights.training_hashes.split(), *training_hashes]
        move_sketches = [*base_network.weights.move_sketches.split(), *move_sketches]
    with use_threads(jobs), use_single_torch_thread():
        trainer = BehaviourCloningTrainer(initialisation, training_trials, seed)
        arrays = trainer.train_weights(epochs, show_progress=progress)
    return Network(Weights.from_arrays(arrays, " ".join(training_hashes), " ".join(move_sketches)))


def imitate_large(
    moves: Sources | Trials, *, fold: int | None = None, epochs: int = 3, seed: int = 0, progress: bool = True
) -> LargeNetwork:
    """Train a network like `human_net_large`, starting from the packaged emulator of `extended`.

    Training uses a GPU if there is one, and otherwise one core.

    Args:
        moves: The observed moves, or anything that `read_trials` accepts.
        fold: A fold to exclude from training, so that a fit can use it as a test fold.
        epochs: The number of passes over the moves.
        seed: Seed of the training, and of the folds if `moves` has none.
        progress: Whether to display progress.

    Returns:
        The network, which records hashes of its training moves.

    Raises:
        InputError: An argument is invalid, or the `rl` extra is missing.
    """
    require_extra("rl", "training")
    epochs = validate_integer("epochs", epochs, maximum=_MAX_EPOCHS)
    seed = validate_integer("seed", seed, minimum=0)
    training_trials, training_hashes = _select_training_trials(moves, fold, seed, base_network=None)

    from agents.network.shards import use_single_torch_thread
    from experiments.training.imitation.large_trainer import LargeNetworkTrainer

    model = find_model(_PRETRAINING_MODEL_NAME)
    with use_single_torch_thread():
        trainer = LargeNetworkTrainer(find_emulator(model), model.start(), LARGE_TRAIT_COUNT, training_trials, seed)
        arrays = trainer.train_weights(epochs, show_progress=progress)
    move_sketch = MoveSketch.from_trials(training_trials).to_text()
    return LargeNetwork.from_weights(LargeWeights(arrays, " ".join([*training_hashes, move_sketch])))


def _select_training_trials(
    moves: Sources | Trials, fold: int | None, seed: int, base_network: Network | None
) -> tuple[Trials, list[str]]:
    """Return the `moves` outside `fold`, and their split hashes. Reject a `base_network` trained on `fold`."""
    trials = read_trials(moves)
    trials.validate_orientation("a network")
    folds = trials.assign_folds(seed)
    if fold is not None:
        validate_choices("fold", [fold], sorted(set(folds.tolist())))
    validate_no_leakage(base_network, trials, fold, seed)
    training_trials = trials[folds != fold]
    if not len(training_trials):
        raise InputError(f"there are no moves to train on with fold={fold}")
    return training_trials, hash_training_splits(trials, folds == fold)
