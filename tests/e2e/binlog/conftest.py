import pytest
from harness.postgres import Capture


@pytest.fixture
def capture(shop, tmp_path):
    return Capture(shop, tmp_path, ["*"])
