import pytest

from tests.service.running import Webhook, small_home


@pytest.fixture
def webhook():
    with Webhook() as listening:
        yield listening


@pytest.fixture
def home(tmp_path, tiny_encoder, webhook):
    return small_home(tmp_path / "home", tiny_encoder, service={"webhook": webhook.url})
