import gc
import os
import re

import pytest
from hypothesis import settings

from alcore.data.corpora.fetching import CorpusUnavailableError

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # Numba leaves millions of objects, which each collection would visit


COMPILING = r"tests/(structures/|learners/|test_(labeling|perceptron|simulation)|.*_semantic_roles)"


class MissingCorpora:
    """A corpus that cannot be had skips a test, or the rest of a notebook. In CI a skip fails.

    This is a plugin because a conftest's own hooks reach only the tests in its folder.
    """

    def __init__(self):
        self.stopped = set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item):
        if item.path in self.stopped:
            pytest.skip("an earlier cell lacks its corpus")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item, call):
        report = yield
        if os.environ.get("ALCORE_NO_SKIPS"):
            if report.skipped:
                report.outcome, report.longrepr = "failed", f"skipped, in CI: {report.longrepr}"
        elif call.excinfo:
            error = getattr(call.excinfo.value, "inner_traceback", None) or call.excinfo.exconly()
            if CorpusUnavailableError.__name__ in error:
                report.outcome, report.longrepr = "skipped", (str(item.path), 0, error[-300:])
                if item.path.suffix == ".ipynb":
                    self.stopped.add(item.path)
        return report


def pytest_configure(config):
    config.pluginmanager.register(MissingCorpora())


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Share out the work so that each kernel is compiled once, by a worker that has its callees.

    Two workers start on the structures, one on chains and one on the rest. All else then finds
    its kernels in the cache. A file stays on one worker, as the cells of a notebook must.
    """
    for item in items:
        group = item.nodeid.partition("::")[0]
        if re.match(COMPILING, group):
            group = "chains" if re.search("chain|collective|sequence", item.nodeid) else "others"
        item.add_marker(pytest.mark.xdist_group(group))
    items.sort(key=lambda item: not re.match(COMPILING, item.nodeid))
