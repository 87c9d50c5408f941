import pytest

from tests.models.classifier.stories import examples, fit
from tests.tiny_models import build_encoder


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    words = {word for one in examples(200, seed=0) for word in one.text.whole.split()}
    return build_encoder(tmp_path_factory.mktemp("classifier-encoder"), words=sorted(filter(str.isalpha, words)))


@pytest.fixture(scope="session")
def fitted(encoder, tmp_path_factory):
    return fit(encoder, tmp_path_factory.mktemp("checkpoints"), texts=900, epochs=8)
