import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

DATA = Path(os.environ.get("STREAM_NB_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep the tests that need a broker in one process, so that one broker serves them all."""
    for item in items:
        if "broker" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("broker"))


@pytest.fixture(scope="session")
def lacking():
    """Call with a reason when something that a test needs is absent: it skips, but fails in CI."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def data(lacking):
    """The folder of public data sets. The reference answers are in `data.parent / "reference"`."""
    if not DATA.is_dir():
        lacking(f"no data folder at {DATA}: set STREAM_NB_DATA")
    return DATA
