import pytest

from tests.builders import QUICK_RETRAINING, QUICK_TRAINING


@pytest.fixture
def quick_home(open_workspace, tiny_encoder):
    def open_with(name="home", training=QUICK_TRAINING, features=(), **settings):
        features = {"encoder": tiny_encoder, "sentiment": "vendor", **dict(features)}
        return open_workspace(name, features=features, training=training, **{"retraining": QUICK_RETRAINING} | settings)

    return open_with
