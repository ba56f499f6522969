from itertools import combinations

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.sparse import csr_matrix

from fitserve.learning.rules import mining
from fitserve.learning.rules.listing import read_rules
from fitserve.learning.rules.suggesting import suggest_items
from support import part
from unlabelled import Model

TASK = "association_rules"


def shopping(rows=400):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((rows, 5)) < 0.3, columns=["bread", "butter", "jam", "soap", "tea"])
    return frame.assign(butter=frame.bread & (random.random(rows) < 0.9)).astype(int)


def one_row_an_item(frame):
    rows, items = np.nonzero(frame.to_numpy())
    return pd.DataFrame({"basket": rows, "item": frame.columns[items]})


@given(st.integers(0, 10_000), st.sampled_from([0.07, 0.14, 0.3]), st.sampled_from([0, 0.5, 0.75]))
def test_rules_and_suggestions_are_those_found_by_trying_all(seed, support, confidence):
    held = np.random.default_rng(seed).random((100, 5)) < [0.8, 0.6, 0.5, 0.3, 0.1]
    sets = {items: held[:, items].all(axis=1).sum() for size in range(1, 6) for items in combinations(range(5), size)}
    expected = {
        (a, b): (both / 100, both / sets[a], 100 * both / sets[a] / sets[b])
        for a in sets
        for b in sets
        if not set(a) & set(b)
        and (both := sets[tuple(sorted(a + b))]) / 100 >= support
        and both / sets[a] >= confidence
    }
    params = {"min_support": support, "min_confidence": confidence, "min_lift": 0, "max_len": None, "max_rules": 999}
    rules = mining.mine(csr_matrix(held.astype(int)), params).rules
    sides = zip(*(map(tuple, rules[side].tolil().rows) for side in ("if", "then")), strict=True)
    found = dict(zip(sides, np.column_stack([rules["support"], rules["confidence"], rules["lift"]]), strict=True))
    assert found.keys() == expected.keys() and all(np.allclose(found[rule], expected[rule]) for rule in found)
    for basket, items in zip(held[:10], suggest_items(rules, csr_matrix(held[:10].astype(int)), 5), strict=True):
        assert set(items) == {item for a, b in expected if basket[list(a)].all() for item in b if not basket[item]}


def test_both_forms_of_basket_give_the_same_rules(tmp_path):
    wide = shopping().loc[lambda frame: frame.any(axis=1)]
    long, estimator = one_row_an_item(wide), part("fp_growth", min_support=0.05, min_confidence=0.6)
    first = Model(tmp_path, wide, TASK, estimator=estimator)
    second = Model(tmp_path, pd.concat([long, long[:50]]), TASK, estimator=estimator, group="basket")
    assert read_rules(first.package.file, 0, 100) == read_rules(second.package.file, 0, 100) != []
    asked = pd.DataFrame({"basket": [1, 2, 2, None, 3], "item": ["bread", "bread", "butter", "butter", "caviar"]})
    answer = second.answer(asked)
    assert answer.rows["predictions"] == [["butter"], [], [], ["bread"], []] and "caviar" in answer.warnings[0]


def test_rules_that_multiply_are_cut_short_and_say_so(tmp_path, monkeypatch):
    monkeypatch.setattr(mining, "MOST_CANDIDATE_RULES", 30_000)
    frame = pd.DataFrame(np.repeat(np.arange(50)[:, None] % 2, 30, axis=1)).add_prefix("item")
    model = Model(tmp_path, frame, TASK, estimator=part("fp_growth", max_rules=40))
    assert model.metrics["rules"] == 40 and model.details["rules_found"] == 435 * 2 + 4060 * 6
    assert "up to 3" in model.evaluation.checks[0].message


def test_auto_finds_the_pair_and_a_search_is_scored_on_unseen_baskets(tmp_path):
    model = Model(tmp_path, shopping(), TASK, holdout={"fraction": 0.25})
    assert model.loaded.info.spec.estimator.kind == "fp_growth" and model.evaluation.holdout.rows == 100
    assert model.answer(shopping()[:1].assign(bread=1, butter=0)).rows["predictions"][0][0] == "butter"
    spec = {"estimator": "fp_growth", "search": {"space": {"min_support": [0.9, 0.1]}}, "cv": {"folds": 3}}
    model = Model(tmp_path, one_row_an_item(shopping()), TASK, group="basket", **spec)
    assert model.evaluation.search.best_params == {"min_support": 0.1}
    assert model.evaluation.search.candidates[1].mean == approx(model.evaluation.cv.metrics["hit_rate"].mean)
    assert Model(tmp_path, shopping(), TASK, estimator=part("fp_growth", min_support=0.9)).checks == ["no_rules"]
