"""A kit that tests any firmware against each numbered clause of docs/protocol.md."""

from device.conformance.kit import CLAUSES, Verdict, junit_xml, verdicts

__all__ = ["CLAUSES", "Verdict", "junit_xml", "verdicts"]
