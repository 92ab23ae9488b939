"""A pytest plugin: in CI, with the reference material beside the checkout, a skip is a failure.

Such a run has all that any test needs, so a skip there would hide a test that never runs.
"""

import os

import pytest


def _judged(report, config):
    complete = os.environ.get("CI") == "true" and (config.rootpath.parent / "shared").is_dir()
    if complete and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        report.outcome = "failed"
        report.longrepr = f"{reason}\nWith CI=true and ../shared present, no test may be skipped."
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _judged((yield), item.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    return _judged((yield), collector.config)
