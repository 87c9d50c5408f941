import pytest

from tests.builders import QUICK_TRAINING


@pytest.fixture
def text_home(open_workspace, tiny_encoder):
    def open_with(sentiment="vendor", **text):
        text = {"encoder": tiny_encoder, "epochs": 1, "batch_size": 64} | text
        features = {"encoder": tiny_encoder, "sentiment": sentiment}
        return open_workspace(features=features, training=QUICK_TRAINING, text=text)

    return open_with
