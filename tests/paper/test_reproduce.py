from collections import Counter

import numpy as np
import pandas as pd
import pytest

from hlwkit.paper.claims import judge_claims
from hlwkit.paper.runs import DISTANCES, run
from hlwkit.walks.models import Walk
from hlwkit.walks.simulation import Population, simulate
from tests import twins


def test_a_run_is_reduced_as_plain_code_would():
    [outcome] = run(Population(Walk(side=120), 25, 1.0, 30_000, seed=2), cuts=(0.25,))
    positions = simulate(side=120, walkers=25, duration="6h", seed=2).positions()
    encounters = twins.merge(twins.steps_in_contact(positions, 1), 3600)
    away = [
        np.linalg.norm(positions[start, w] - positions[0, w]) for pair, start, _ in encounters for w in pair
    ]
    assert outcome.distance_ccdf == pytest.approx([np.mean(np.array(away) >= r) for r in DISTANCES])
    frequency = Counter(pair for pair, *_ in encounters)
    ranked = [sorted((frequency[min(a, b), max(a, b)] for b in range(25)), reverse=True) for a in range(25)]
    assert outcome.rank_curve[:25] == pytest.approx(np.mean(ranked, axis=0))
    assert outcome.figures["k_lsq"] == pytest.approx(twins.k_lsq(list(frequency.values())))


def ideal_runs(days):
    """Figures made up to be just as the paper says."""
    rows = []
    for alpha in (0, 0.1, 0.3, 0.5):
        for beta in (0.2, 0.6, 1):
            tilde, once = 0.5 + beta + alpha / 5, 0.95 - alpha / 10 - beta / 10
            rows.append(
                {"model": "hlw", "alpha": alpha, "beta": beta, "once_share": once, "mean_once_share": once,
                 "k_lsq": 2.2 - tilde, "k_lsq_low": 0, "k_lsq_high": 2, "beats_exponential": alpha > 0,
                 "beta_tilde": tilde, "straightness": 1, "rank_exponent": tilde}
            )  # fmt: skip
    rows += [{"model": model, "alpha": 0.2, "beats_exponential": False} for model in ("hrw", "hrwp")]
    return pd.DataFrame(rows).assign(boundary="redraw", days=days)


def test_claims_follow_the_runs():
    ideal = ideal_runs(1)
    contrary = ideal_runs(2).assign(
        beta=1.2 - ideal.beta, once_share=0.1, mean_once_share=ideal.mean_once_share - 0.3, straightness=0.5,
        k_lsq=ideal.beta_tilde * 9 - ideal.alpha * 3, beats_exponential=~ideal.beats_exponential, rank_exponent=9,
    )  # fmt: skip
    assert {claim.status for claim in judge_claims(ideal)} == {"holds"}
    assert {claim.status for claim in judge_claims(contrary)} == {"does not hold"}
    mixed = judge_claims(pd.concat([ideal, contrary], ignore_index=True))
    assert {(claim.status, *claim.settings) for claim in mixed} == {
        ("holds only under these settings", "redraw, 1 d")
    }
