import numpy as np
import pandas as pd

from experiments.analysis import compare_priors
from fitting.models import Draws
from fourinarow_env import use_threads
from tests.experiments.analysis.helpers import FITS, load_study

DRAWS = Draws({"drop_rate": np.linspace(0.1, 0.3, 64).reshape(2, -1)})  # the other parameters are therefore fixed


def test_compare_priors_recovers_the_free_parameter_with_any_thread_count():
    study = load_study(FITS.assign(search_evidence=0.0, draws=[DRAWS, DRAWS]))
    table = compare_priors(study)
    true_rates = table.participant.map(FITS.set_index("participant").drop_rate)
    assert table.prior.tolist() == ["reference", "reference", "published", "published"]
    assert (table.drop_rate - true_rates).abs().max() < 0.15
    assert table.drop_rate.between(table.drop_rate_low, table.drop_rate_high, inclusive="neither").all()
    with use_threads(1):
        pd.testing.assert_frame_equal(compare_priors(study), table, check_exact=True)


def test_compare_priors_omits_a_fit_that_fell_back_to_ibs():
    study = load_study(FITS.assign(search_evidence=[np.nan, 0.0], draws=[None, DRAWS]))
    assert set(compare_priors(study).participant) == {"shallow"}
