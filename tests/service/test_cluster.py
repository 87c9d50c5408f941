"""A real Ray cluster of two nodes, each claiming a GPU that torch then does not find."""

import json
import os
import threading
from contextlib import suppress

import psutil
import pytest
import ray
from prefect import get_client
from ray.cluster_utils import Cluster

from storage.settings import Compute
from tasks.cluster import run_jobs
from tests.builders import add_labels, labelled, query
from tests.pipeline import LEDGER
from tests.service.running import LAST_DAY, command, small_home

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("cluster")]

SEARCH = {"NEWSVANE_TRAINING__ALPHAS": "[0.25, 0.75]", "NEWSVANE_TRAINING__ENSEMBLE": "2"}
FOLDS = {"NEWSVANE_TEXT__FOLDS": "2", "NEWSVANE_TEXT__EPOCHS": "1"}


@pytest.fixture(scope="module")
def cluster():
    nodes = Cluster()
    for _ in range(2):
        nodes.add_node(num_cpus=1, num_gpus=1, include_dashboard=False, object_store_memory=10**8)
    yield nodes
    ray.shutdown()
    nodes.shutdown()


def kill_a_training(killed, done):
    while not (killed or done.wait(0.02)):
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if not killed and process.cmdline()[:1] == ["ray::train"]:
                    process.kill()
                    killed.append(process.pid)


def test_the_results_equal_the_local_ones_and_survive_a_killed_worker(cluster, tmp_path, tiny_encoder, prefect_server):
    shared = {name: text for name, text in os.environ.items() if name.startswith("PREFECT_")}
    shared |= SEARCH | FOLDS | {"NEWSVANE_TEXT__ENCODER": tiny_encoder, "OMP_NUM_THREADS": "1"}
    shared["NEWSVANE_COMPUTE__DEVICE"] = "cpu"  # For each job with a GPU, Ray would start a new process.
    flows = (
        ["daily"],
        ["reproduce", "--part", "ours", "--protocol", "paper", "--seeds", 2],
        ["train-text", "--preset", "paper-folds", "--labels", "mine"],
    )

    def results(name, **settings):
        workspace = small_home(tmp_path / name, tiny_encoder)
        add_labels(workspace, "mine.csv", labelled(60))
        ran = [
            command(workspace.home.root, "run", *flow, "--as-of", LAST_DAY, "--json", **shared, **settings)
            for flow in flows
        ]
        assert [one.returncode for one in ran] == [0, 0, 0], [one.stderr for one in ran]
        return query(workspace, LEDGER), [json.loads(one.stdout)["metrics"] for one in ran]

    killed, done = [], threading.Event()
    threading.Thread(target=kill_a_training, args=(killed, done), daemon=True).start()
    try:
        spread = results("spread", NEWSVANE_COMPUTE__RAY_ADDRESS=cluster.address)
    finally:
        done.set()
    assert (spread, len(killed)) == (results("local"), 1)
    with get_client(sync_client=True) as client:
        assert {"encoder", "train", "trial", "fold"} <= {run.name.rpartition("-")[0] for run in client.read_task_runs()}


def test_a_job_is_given_a_gpu_where_the_cluster_has_one(cluster, prefect_server):
    (given,) = run_jobs(Compute(ray_address=cluster.address), "look", [lambda: ray.get_gpu_ids()])
    assert len(given) == 1
