"""The list of clauses, a run through them, and its report."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from device.address import Address
from device.conformance import requests, running
from device.conformance.probe import BreachError, Probe
from device.discovery import Whereabouts
from device.errors import ScannerError
from device.links import open_link


class Clause(NamedTuple):
    number: str
    title: str
    test: Callable[[Probe], Awaitable[None]] | None
    """None where a host alone cannot bring the case about."""
    needs_phantom: bool = False


CLAUSES = (
    Clause("1.1", "Only sound packets", requests.sends_only_packets),
    Clause("1.2", "Any pieces", requests.takes_any_pieces),
    Clause("1.3", "Damage is ignored", requests.ignores_damage),
    Clause("1.4", "Recovery from garbage", requests.recovers_from_garbage),
    Clause("2.1", "One reply, soon", requests.replies_once_and_soon),
    Clause("2.2", "Unreadable requests", requests.refuses_the_unreadable),
    Clause("2.3", "Extra bytes", requests.ignores_extra_bytes),
    Clause("3.1", "Identity", requests.has_an_identity),
    Clause("3.2", "Capabilities", requests.can_run_the_belt),
    Clause("3.3", "Status", requests.reports_its_state),
    Clause("4.1", "Read-back", requests.reads_back),
    Clause("4.2", "Unsupported settings", requests.refuses_the_unsupported),
    Clause("4.3", "All or nothing", requests.changes_all_or_nothing),
    Clause("4.4", "Current limit", requests.enforces_the_limit),
    Clause("4.5", "No set-up while running", requests.keeps_settings_while_running),
    Clause("5.1", "No current before Start", running.waits_for_start),
    Clause("5.2", "Sequence", running.numbers_its_data),
    Clause("5.3", "Wrapping", running.wraps_frame_numbers),
    Clause("5.4", "Timing", running.keeps_time),
    Clause("5.5", "A repeated Start", running.takes_a_repeated_start),
    Clause("5.6", "Stop", running.stops),
    Clause("6.1", "Heartbeat cut-off", running.stops_without_heartbeat),
    Clause("6.2", "Staying stopped", running.stays_stopped),
    Clause("7.1", "Measured current", running.measures_its_current, needs_phantom=True),
    Clause("7.2", "Voltages", running.measures_the_phantom, needs_phantom=True),
    Clause("7.3", "Gain", running.divides_gain_out, needs_phantom=True),
    Clause("7.4", "Clipping", running.flags_clipping, needs_phantom=True),
    Clause("8.1", "Power-on", None),
    Clause("8.2", "Over-current", None),
    Clause("8.3", "One host", None),
)


@dataclass(frozen=True)
class Verdict:
    clause: Clause
    result: Literal["pass", "fail", "skip"]
    detail: str = ""
    seconds: float = 0.0


async def verdicts(
    address: Address, has_phantom: bool, clauses: Sequence[Clause] = CLAUSES
) -> AsyncGenerator[Verdict, None]:
    """Test a scanner to which nobody is attached: a faulty one may drive any current."""
    address = (await Whereabouts(address).candidates())[0]
    probe, is_lost = Probe(await open_link(address)), False
    try:
        for clause in clauses:
            if clause.test is None:
                yield Verdict(clause, "skip", "check it by hand, as the specification describes")
            elif clause.needs_phantom and not has_phantom:
                yield Verdict(clause, "skip", "attach the resistor phantom and add --phantom")
            else:
                began_s, breach = probe.now(), ""
                try:
                    if is_lost:
                        await probe.link.aclose()
                        await asyncio.sleep(1)
                        probe, is_lost = Probe(await open_link(address)), False
                    await probe.settle()
                    await clause.test(probe)
                except (BreachError, ScannerError) as error:
                    breach, is_lost = str(error), isinstance(error, ScannerError)
                yield Verdict(clause, "fail" if breach else "pass", breach, probe.now() - began_s)
    finally:
        with suppress(ScannerError):
            await probe.settle()
        await probe.link.aclose()


def junit_xml(results: Sequence[Verdict], scanner: str) -> bytes:
    def count(result: str) -> str:
        return str(sum(verdict.result == result for verdict in results))

    suites = ElementTree.Element("testsuites")
    totals = {"tests": str(len(results)), "failures": count("fail"), "errors": "0", "skipped": count("skip")}
    suite = ElementTree.SubElement(suites, "testsuite", totals, name=f"vesica conform {scanner}")
    for verdict in results:
        name, seconds = f"{verdict.clause.number} {verdict.clause.title}", f"{verdict.seconds:.3f}"
        case = ElementTree.SubElement(suite, "testcase", classname="protocol", name=name, time=seconds)
        if verdict.result != "pass":
            ElementTree.SubElement(
                case, "failure" if verdict.result == "fail" else "skipped", message=verdict.detail
            )
    ElementTree.indent(suites)
    return bytes(ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True))
