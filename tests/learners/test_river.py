import pytest
from river import checks, datasets, ensemble, evaluate, metrics, preprocessing


def test_check_estimator(learner):
    assert not learner()._unit_test_skips()
    checks.check_estimator(learner())


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: preprocessing.StandardScaler() | model,
        lambda model: ensemble.BaggingClassifier(model, 3, seed=1),
    ],
    ids=["pipeline", "bagging"],
)
def test_progressive_validation_with_delay(of_numbers, wrap):
    score = evaluate.progressive_val_score(
        datasets.Phishing(), wrap(of_numbers()), metrics.Accuracy(), delay=10
    )
    assert score.get() > 0.85


def test_a_clone_may_keep_what_was_learned(learner):
    model = learner()
    model.learn_one({"x": 1.0}, "a")
    clone = model.clone(include_attributes=True)
    clone.learn_one({"x": 2.0}, "b")
    assert (model.classes, clone.classes, model.clone().classes) == (["a"], ["a", "b"], [])
