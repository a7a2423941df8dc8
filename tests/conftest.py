import os

import pytest
from hypothesis import HealthCheck, settings

os.environ["MPLBACKEND"] = "Agg"

# Seeded, and with no deadline, because the first example compiles kernels.
settings.register_profile(
    "sspx", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("sspx")


@pytest.fixture
def few_tokens(monkeypatch):
    """DINOv2 looks at a fifth as many patches. That is far quicker, and enough where its accuracy is not tested."""
    for name in ("dinov2.analysis.WHOLE_TOKENS", "dinov2.analysis.CLOSE_TOKENS", "attention.N_TOKENS"):
        monkeypatch.setattr(f"sspx.apps.saliency.{name}", 200)


@pytest.fixture
def offline(monkeypatch):
    """A process that has not loaded DINOv2's weights, on a machine that cannot download them."""
    from sspx.apps import saliency
    from sspx.apps.saliency.dinov2 import backbone

    def unreachable(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", unreachable)
    monkeypatch.delenv("SSPX_DINOV2", raising=False)
    backbone.load.cache_clear()
    saliency.default_model.cache_clear()
    yield
    saliency.default_model.cache_clear()
