import dataclasses
import os
import subprocess
import sys
from itertools import groupby

import numpy as np
import pytest
import torch

from models.curriculum.finclass import train_finclass
from models.curriculum.recipe import Recipe
from models.curriculum.study import Study
from models.errors import ModelError
from models.thanet.initial import new_network
from models.thanet.packing import Feed
from models.thanet.predict import outputs, predict
from models.thanet.training import batch_loss, new_optimiser
from tests.models.thanet.synthetic import make_samples, plant_signal

CPU = torch.device("cpu")
SMALL = Recipe(hidden=(16,), groups=3, epochs_per_group=2, review_epochs=1, max_epochs=3, alphas=(0.0, 1.0))
TRAIN, VALIDATION, TEST = np.arange(400), np.arange(450, 550), np.arange(600, 700)


def market(days, width=16, agreement=None):
    rng = np.random.default_rng(0)
    samples = make_samples(rng.poisson(1.5, (days, 10)), width, rng)
    return plant_signal(samples, agreement, rng) if agreement else samples


def fit(samples, train=TRAIN, validation=VALIDATION, recipe=SMALL, seed=0, device=CPU, progress=lambda *_: None):
    complexity = np.random.default_rng(0).beta(3, 3, (len(samples.windows), 3))
    return train_finclass(Study(samples, train, validation, complexity, recipe, seed, device, progress))


def predictions(samples, **options):
    return np.array(predict(fit(samples, **options).networks, samples, TEST, options.get("device", CPU)))


def held_out_by_default_recipe(samples):
    """The predictions and labels of samples later than those that one alpha of the default recipe was fitted on."""
    network = fit(samples, np.arange(2500), np.arange(2550, 2950), Recipe(alphas=(0.5,))).networks
    later = np.arange(3000, len(samples.windows))
    return *predict(network, samples, later, CPU), samples.up[later], samples.log_volatility[later]


def test_a_planted_signal_is_found():
    p_up, log_volatility, up, true_volatility = held_out_by_default_recipe(market(500, width=64, agreement=0.8))
    assert np.mean((p_up > 0.5) == up) > 0.66  # a fifth of the last days are empty, so 0.74 is the most
    assert np.mean((log_volatility - true_volatility) ** 2) < 1.03 * true_volatility.var()


def test_noise_leaves_the_network_near_the_baselines():
    p_up, log_volatility, up, true_volatility = held_out_by_default_recipe(market(500, width=64))
    assert np.mean((p_up - up) ** 2) < 1.02 * up.var()
    assert np.mean(np.abs(p_up - 0.5) > 0.2) < 0.01
    assert np.mean((log_volatility - true_volatility) ** 2) < 1.03 * true_volatility.var()


def test_the_level_of_a_wild_validation_period_is_not_carried_forward():
    samples = market(80)
    volatility = samples.log_volatility + np.isin(np.arange(len(samples.up)), VALIDATION).astype(np.float32)
    wild = dataclasses.replace(samples, log_volatility=volatility)
    networks = fit(wild, recipe=dataclasses.replace(SMALL, learning_rate=0.02)).networks
    assert predict(networks, wild, VALIDATION, CPU)[1].mean() == pytest.approx(volatility[TRAIN].mean(), abs=1e-4)


def test_the_groups_come_first_and_then_all_the_data():
    fitted = fit(market(80))
    stages = [(name, len(list(epochs))) for name, epochs in groupby(epoch.stage for epoch in fitted.curve)]
    assert stages == [("group 1", 2), ("group 2", 2), ("group 3", 2), ("all data", 3)]


def test_training_stops_when_validation_no_longer_improves():
    fitted = fit(market(80), recipe=dataclasses.replace(SMALL, learning_rate=0, max_epochs=50, patience=2))
    assert sum(epoch.stage == "all data" for epoch in fitted.curve) == 3


def test_the_alpha_that_validates_best_is_kept_with_its_true_loss():
    samples = market(80, agreement=0.9)
    alone = {alpha: fit(samples, recipe=dataclasses.replace(SMALL, alphas=(alpha,))) for alpha in SMALL.alphas}

    fitted = fit(samples)

    assert fitted.alpha == min(alone, key=lambda alpha: alone[alpha].validation_loss)
    assert fitted.curve == alone[fitted.alpha].curve
    feed = Feed(samples, VALIDATION, CPU)
    loss = fitted.networks[0].loss(outputs(fitted.networks[0], feed, VALIDATION), feed.labels(VALIDATION))
    assert fitted.validation_loss == pytest.approx(float(loss), abs=1e-5)


def test_later_samples_change_nothing():
    samples = market(80)
    vectors, up = samples.vectors.copy(), samples.up.copy()
    vectors[samples.vectors_of(TEST)], up[TEST] = 99, np.nan
    scrambled = dataclasses.replace(samples, vectors=vectors, up=up)
    torch.testing.assert_close(
        fit(samples).networks[0].state_dict(), fit(scrambled).networks[0].state_dict(), atol=0, rtol=0
    )


def test_progress_counts_up_to_the_end_of_every_stage():
    reports = []
    fit(market(80), progress=lambda *report: reports.append(report))
    assert reports == sorted(reports, key=lambda report: (report[0] != "cross-review", report))
    assert [name for name, done, total in reports if done == total] == ["cross-review", "alpha 0", "alpha 1"]


def test_only_the_seed_is_a_source_of_chance():
    before = torch.get_rng_state(), np.random.get_state()[1:3]
    assert not np.array_equal(predictions(market(80), seed=0), predictions(market(80), seed=1))
    assert torch.equal(before[0], torch.get_rng_state())
    np.testing.assert_equal(before[1], np.random.get_state()[1:3])


def test_two_new_processes_predict_the_same_to_the_last_bit(pytestconfig):
    program = (
        "from tests.models.curriculum.test_finclass import *;"
        "print(predictions(market(80, width=384), recipe=dataclasses.replace(SMALL, hidden=(128,))).tolist())"
    )
    sharing_cores = {**os.environ, "OMP_WAIT_POLICY": "passive"}
    options = {"stdout": subprocess.PIPE, "cwd": pytestconfig.rootpath, "env": sharing_cores}
    processes = [subprocess.Popen([sys.executable, "-c", program], **options) for _ in range(2)]
    first, second = (process.communicate()[0] for process in processes)
    assert first.startswith(b"[[0.")
    assert first == second


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"train": np.arange(5)}, "at least 6 training samples, and there are 5. Import more"),
        ({"validation": np.arange(0)}, "no validation samples"),
        ({"recipe": Recipe(groups=1)}, "at least 2 groups"),
        ({"recipe": Recipe(alphas=())}, "one alpha"),
    ],
)
def test_a_training_that_cannot_work_is_refused(options, complaint):
    with pytest.raises(ModelError, match=complaint):
        fit(market(80), **options)


@pytest.mark.parametrize(("field", "complaint"), [("up", "no label"), ("vectors", "not finite")])
def test_missing_numbers_are_refused(field, complaint):
    samples = market(80)
    with pytest.raises(ModelError, match=complaint):
        fit(dataclasses.replace(samples, **{field: getattr(samples, field) * np.nan}))


def test_the_fewest_samples_allowed_give_finite_predictions():
    assert np.isfinite(predictions(market(80), train=np.arange(6), validation=np.array([50]))).all()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_gpu_trains_the_same_network_within_rounding():
    samples = market(80, agreement=0.9)
    np.testing.assert_allclose(predictions(samples, device=torch.device("cuda")), predictions(samples), atol=0.02)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_training_step_never_waits_for_the_gpu():
    samples, rng, gpu = market(80), np.random.default_rng(0), torch.device("cuda")
    network, feed = new_network(samples, TRAIN, 16, rng).to(gpu), Feed(samples, TRAIN, gpu)
    optimiser = new_optimiser(network, SMALL)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = batch_loss(network, feed, TRAIN)
        loss.backward()
        optimiser.step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()
