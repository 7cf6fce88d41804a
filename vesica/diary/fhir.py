"""A diary as a FHIR R4 Bundle of Observations. docs/recordings.md lists the codes.

Only a measured void has LOINC's code for urine output, so a fluid balance never takes in an estimate unasked.
"""

import re
from collections.abc import Iterator
from typing import Any
from uuid import UUID, uuid5

from acquisition.recording import StoredReading
from vesica.diary.diary import STEP_S, Diary
from vesica.messages.events import Entry, VoidEvent

Resource = dict[str, Any]

NAMESPACE = UUID("7c1f0a52-93be-4d0e-8a67-5e2b9d4c61f3")
OWN_CODES = NAMESPACE.urn
HL7 = "http://terminology.hl7.org/CodeSystem"
MINUTES_PER_READING = 5

CODES = {
    "estimated-bladder-volume": "Bladder volume, estimated",
    "interval-low": "Lower end of the 90% interval",
    "interval-high": "Upper end of the 90% interval",
    "estimated-void": "Voided volume, estimated",
    "estimated-residual": "Residual volume after a void, estimated",
    "measured-void": "Voided volume, measured",
    "measured-bladder-volume": "Bladder volume, measured",
    "drink": "Drink",
    "leak": "Leak",
    "note": "Note",
    "estimated": "Estimated by electrical impedance tomography",
    "entered": "Entered by staff",
}
ENTRY_CODES = {
    "voided": "measured-void",
    "volume": "measured-bladder-volume",
    "check": "measured-bladder-volume",
}


def bundle(diary: Diary, patient: str | None = None) -> Resource:
    """`patient` is a reference such as Patient/123. Without it, the wear's id stands for the person."""
    if patient and not re.fullmatch(r"(https?://\S+/)?Patient/[A-Za-z0-9.-]{1,64}", patient):
        raise ValueError("--patient must be a FHIR reference such as Patient/123")
    writer = _Writer(diary, patient)
    resources = [writer.device, *writer.diary(), *writer.readings()]
    return {
        "resourceType": "Bundle",
        **writer.label,
        "type": "collection",
        "entry": [{"fullUrl": f"urn:uuid:{resource['id']}", "resource": resource} for resource in resources],
    }


class _Writer:
    def __init__(self, diary: Diary, patient: str | None) -> None:
        self._diary = diary
        self._lines = {line.entry.id: line for line in diary.lines if line.entry}
        test_data = {"system": f"{HL7}/v3-ActReason", "code": "HTEST", "display": "test health data"}
        self.label = {"meta": {"security": [test_data]}} if diary.simulated else {}
        wear = {"type": "Patient", "identifier": {"system": OWN_CODES, "value": diary.wear.id}}
        self._subject = {"reference": patient} if patient else wear
        self.device = self._resource("Device", "scanner") | {"type": {"text": "Vesica bladder monitor"}}
        if diary.wear.serial:
            self.device["serialNumber"] = diary.wear.serial

    def diary(self) -> Iterator[Resource]:
        for event in self._diary.events:
            if isinstance(event, VoidEvent):
                yield from self._void(event)
            elif isinstance(event, Entry):
                yield self._entry(event)

    def readings(self) -> Iterator[Resource]:
        for day in self._diary.days():
            for minute in range(0, len(day.minutes), MINUTES_PER_READING):
                yield self._reading(day.since_s + STEP_S * minute, day.minutes[minute])

    def _void(self, void: VoidEvent) -> Iterator[Resource]:
        for code, ml in (("estimated-void", void.voided_ml), ("estimated-residual", void.residual_ml)):
            yield self._observation(void.id, code, void.time_s, void.revision) | {"valueQuantity": _ml(ml)}

    def _entry(self, entry: Entry) -> Resource:
        code = ENTRY_CODES.get(entry.kind, entry.kind)
        # Staff often enter a void's volume long after the void.
        line = self._lines.get(entry.id)
        observation = self._observation(entry.id, code, (line or entry).time_s, entry.revision)
        if line is None:  # it was withdrawn
            return observation | {"status": "entered-in-error"}
        if entry.kind == "note":
            return observation | {"valueString": entry.text}
        if entry.kind == "voided":
            loinc = {"system": "http://loinc.org", "code": "9187-6", "display": "Urine output"}
            observation["code"]["coding"].insert(0, loinc)
        if notes := [{"text": text} for text in (entry.text, line.remark) if text]:
            observation["note"] = notes
        return observation | (_absent("unknown") if entry.ml is None else {"valueQuantity": _ml(entry.ml)})

    def _reading(self, minute_s: float, reading: StoredReading | None) -> Resource:
        time_s = reading.time_s if reading else minute_s
        observation = self._observation(round(minute_s), "estimated-bladder-volume", time_s)
        if reading is None:
            return observation | _absent("not-performed")
        if reading.volume_ml is None:
            return observation | _absent("error", reading.reason)
        ends = {"interval-low": reading.low_ml, "interval-high": reading.high_ml}
        return observation | {
            "valueQuantity": _ml(reading.volume_ml),
            "component": [{"code": _concept(code), "valueQuantity": _ml(ml)} for code, ml in ends.items()],
        }

    def _observation(self, key: object, code: str, time_s: float, revision: int = 1) -> Resource:
        estimated = code.startswith("estimated")
        status = "preliminary" if self._diary.in_doubt(time_s) else "amended" if revision > 1 else "final"
        observation = self._resource("Observation", f"{key}/{code}") | {
            "status": status,
            "code": _concept(code),
            "subject": self._subject,
            "effectiveDateTime": self._diary.local(time_s).isoformat(timespec="seconds"),
            "method": _concept("estimated" if estimated else "entered"),
        }
        return observation | ({"device": {"reference": f"urn:uuid:{self.device['id']}"}} if estimated else {})

    def _resource(self, kind: str, key: str) -> Resource:
        """Its id is the same in every export, so that a later one updates it."""
        uuid = uuid5(NAMESPACE, f"{self._diary.wear.id}/{key}")
        identifier = {"system": "urn:ietf:rfc:3986", "value": uuid.urn}
        return {"resourceType": kind, "id": str(uuid), **self.label, "identifier": [identifier]}


def _concept(code: str) -> Resource:
    return {"coding": [{"system": OWN_CODES, "code": code, "display": CODES[code]}], "text": CODES[code]}


def _ml(ml: float | None) -> Resource:
    return {"value": ml, "unit": "mL", "system": "http://unitsofmeasure.org", "code": "mL"}


def _absent(code: str, text: str | None = None) -> Resource:
    reason: Resource = {"coding": [{"system": f"{HL7}/data-absent-reason", "code": code}]}
    return {"dataAbsentReason": reason | ({"text": text} if text else {})}
