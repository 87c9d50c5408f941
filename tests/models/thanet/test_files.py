import numpy as np
import pytest
import torch

from models.errors import ModelError
from models.thanet.files import SHAPE_FILE, WEIGHTS_FILE, load_networks, save_networks
from models.thanet.predict import predict

CPU = torch.device("cpu")


def test_a_loaded_network_predicts_the_same(network, samples, everything, tmp_path):
    save_networks([network], tmp_path / "new")
    loaded = load_networks(tmp_path / "new")
    np.testing.assert_array_equal(
        predict(loaded, samples, everything, CPU), predict([network], samples, everything, CPU)
    )


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        (SHAPE_FILE, '{"format_version": 99}', "has format 99"),
        (SHAPE_FILE, '{"format_version": 1, "members": [{"width": 5}]}', "damaged"),
        (SHAPE_FILE, "{", "damaged"),
        (WEIGHTS_FILE, "cut short", "damaged"),
    ],
)
def test_an_unreadable_network_is_refused(network, tmp_path, name, content, complaint):
    save_networks([network], tmp_path)
    (tmp_path / name).write_text(content)
    with pytest.raises(ModelError, match=complaint):
        load_networks(tmp_path)


def test_a_missing_network_is_refused(tmp_path):
    with pytest.raises(ModelError, match="missing"):
        load_networks(tmp_path)
