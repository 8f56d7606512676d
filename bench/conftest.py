import os
import sys

import pandas as pd
import pytest

ROWS = []


def pytest_addoption(parser):
    parser.addoption("--peers", default="", help="comma-separated: stan, numpyro, nutpie, jags, nimble")
    parser.addoption("--peer-python", default=sys.executable, help="the interpreter that has the peers installed")
    parser.addoption("--data-seed", type=int, default=0, help="for other data sets of the same designs")
    parser.addoption("--peer-draws", type=int, help="a chain, in place of each workload's own number")
    parser.addoption("--peer-seconds", type=float, default=600, help="a peer that takes longer is left out")


@pytest.fixture(autouse=True)
def one_core():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


@pytest.fixture
def table_rows():
    return ROWS


def pytest_terminal_summary(terminalreporter):
    if ROWS:
        terminalreporter.section("effective draws a second, of the slowest parameter")
        terminalreporter.line(pd.DataFrame(ROWS).to_string(index=False, na_rep="", float_format="{:,.1f}".format))
