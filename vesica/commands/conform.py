"""Test a scanner's firmware against each numbered clause of the protocol's specification.

It asks for settings over the current limit, and lets the heartbeat lapse, so nobody may be attached.
It takes about 40 s, and exits with 1 if a clause fails.

Example:
  vesica conform serial:/dev/ttyACM0 --nobody-attached --phantom --junit conformance.xml
"""

import argparse
import asyncio
from collections import Counter
from contextlib import aclosing
from pathlib import Path

from device.address import SYNTAX, parse_address


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("address", metavar="ADDRESS", help=SYNTAX)
    parser.add_argument(
        "--nobody-attached", action="store_true", help="confirm that the leads touch no person"
    )
    parser.add_argument(
        "--phantom", action="store_true", help="the resistor phantom is attached: test values too"
    )
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write the verdicts as JUnit XML")
    parser.add_argument(
        "--only", nargs="+", metavar="CLAUSE", help="such as 6.1, or 4 for all of that section"
    )


def run(args: argparse.Namespace) -> int:
    if not args.nobody_attached:
        raise ValueError(
            "this tests the current limit itself; take the leads off any person, and add --nobody-attached"
        )
    if args.junit and (not args.junit.parent.is_dir() or args.junit.is_dir()):
        raise ValueError(f"{args.junit} cannot be written; name a file in a folder that exists")
    return asyncio.run(_conform(args))


async def _conform(args: argparse.Namespace) -> int:
    from device.conformance import CLAUSES, junit_xml, verdicts

    address, results = parse_address(args.address), []
    chosen = set(args.only or (clause.number for clause in CLAUSES))
    if unknown := chosen - {name for clause in CLAUSES for name in (clause.number, clause.number[0])}:
        raise ValueError(f"there is no clause {min(unknown)}; they run from 1.1 to {CLAUSES[-1].number}")
    clauses = [clause for clause in CLAUSES if chosen & {clause.number, clause.number[0]}]
    if not any(clause.test and (args.phantom or not clause.needs_phantom) for clause in clauses):
        raise ValueError("that would test nothing: section 7 needs --phantom, and 8 is checked by hand")
    async with aclosing(verdicts(address, args.phantom, clauses)) as testing:
        async for verdict in testing:
            results.append(verdict)
            number, title, *_ = verdict.clause
            line = f"{verdict.result.upper()}  {number}  {title:26}{verdict.detail}"
            print(line.rstrip(), flush=True)
    counts = Counter(verdict.result for verdict in results)
    print(f"{counts['pass']} passed, {counts['fail']} failed, {counts['skip']} skipped")
    if args.junit:
        args.junit.write_bytes(junit_xml(results, str(address)))
    return int(counts["fail"] > 0)
