import asyncio
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from support.fast_loop import fast
from support.scanners import scanner_on
from support.wrong_firmwares import WRONG

from device.address import parse_address
from device.conformance import CLAUSES, junit_xml, verdicts
from device.conformance.running import phantom_ohm
from simulators.scanner import resistor_phantom
from vesica.cli import main


async def conform(scanner, has_phantom=True):
    return [verdict async for verdict in verdicts(parse_address(scanner.address), has_phantom)]


def failures(results):
    return {verdict.clause.number for verdict in results if verdict.result == "fail"}


@pytest.mark.parametrize("firmware", WRONG, ids=lambda firmware: firmware.__name__)
@fast
async def test_a_wrong_firmware_fails_its_clause_and_no_other(firmware):
    clause, resting_on_it = WRONG[firmware]
    async with scanner_on("tcp", firmware) as scanner:
        assert failures(await conform(scanner)) == {clause} | resting_on_it
        assert not scanner.firmware.running


def test_each_tested_clause_has_a_firmware_that_breaks_it():
    assert {clause for clause, _ in WRONG.values()} == {clause.number for clause in CLAUSES if clause.test}


def test_the_kit_has_the_specification_s_clauses():
    text = (Path(__file__).parents[2] / "docs/protocol.md").read_text(encoding="utf-8")
    assert re.findall(r"^\*\*(\d\.\d) (.+?)\.\*\*", text, re.MULTILINE) == [clause[:2] for clause in CLAUSES]


def test_the_phantom_s_formula_agrees_with_its_circuit():
    pairs = [(a, b) for a in range(16) for b in range(16) if a != b]
    offsets = resistor_phantom(0, pairs) - [phantom_ohm(*pair) for pair in pairs]
    assert np.ptp(offsets, axis=1).max() < 1e-9


@fast
async def test_a_dropped_link_fails_one_clause_and_the_report_says_so():
    async def drop():
        await asyncio.sleep(10)
        await scanner.unplug()
        await scanner.plug()

    async with scanner_on("tcp") as scanner:
        results, _ = await asyncio.gather(conform(scanner, has_phantom=False), drop())
    (suite,) = ElementTree.fromstring(junit_xml(results, '<&">'))
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["30", "1", "7"]
    assert suite.get("name").endswith('<&">')
    assert "was lost" in suite.find("testcase/failure").get("message")


@fast
async def test_a_scanner_that_never_answers_passes_no_clause():
    async def stay_silent(reader, writer):
        await reader.read()
        writer.close()

    async with await asyncio.start_server(stay_silent, "127.0.0.1") as server:
        address = parse_address(f"tcp:127.0.0.1:{server.sockets[0].getsockname()[1]}")
        assert {verdict.result async for verdict in verdicts(address, True)} == {"fail", "skip"}


@pytest.mark.parametrize("section", ["7", "8"])
def test_a_run_that_would_test_nothing_is_no_success(tmp_path, capsys, section):
    assert main(["conform", f"serial:{tmp_path}/port", "--nobody-attached", "--only", section]) == 1
    assert "test nothing" in capsys.readouterr().err
