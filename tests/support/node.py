"""Runs JavaScript against the packages that tests/package.json lists."""

import subprocess
from pathlib import Path

import pytest

TESTS = Path(__file__).parent.parent


def run_node(node, package, script, given=""):
    """What a script prints when `given` is its standard input. Skips the test if `package` is missing."""
    if not (TESTS / "node_modules" / package).is_dir():
        pytest.skip(f"{package} is not installed; run: npm install --prefix tests --no-package-lock")
    done = subprocess.run([node, "-e", script], cwd=TESTS, input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
