"""Fixtures for things that a machine may lack. In CI, where all are installed, a skip is a failure."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def program():
    """Find a program by name, or skip the test."""

    def find(name):
        path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
        return path or pytest.skip(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def measured_data():
    """The folder of published measurements, which may not be redistributed with the project."""
    folder = os.environ.get("VESICA_TEST_DATA")
    return Path(folder) if folder else pytest.skip("VESICA_TEST_DATA names no folder of measured data")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("measured_data"):
        report.outcome = "failed"
    return report
