import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("BATTEN_EXAMPLES", "40")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and tests that send it would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).resolve().parents[2]
CORPUS = Path(os.environ.get("BATTEN_CORPUS", ROOT.parent / "shared" / "corpus"))


def corpus_files(*patterns):
    """Parameters for a test of each matching file. Use the `corpus` fixture beside them."""
    paths = sorted(path for pattern in patterns for path in CORPUS.glob(pattern))
    return [pytest.param(path, id=str(path.relative_to(CORPUS))) for path in paths] or [None]


@pytest.fixture
def corpus():
    if not CORPUS.is_dir():
        notice = "other writers' files are absent: set BATTEN_CORPUS"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(notice)
    return CORPUS
