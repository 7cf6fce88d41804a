"""Home Assistant's discovery message: a bed is one device, whose entities read the bed's own topics."""

import json
from importlib.metadata import version

from vesica.mqtt.connection import topic

STATUS_TOPIC = "homeassistant/status"
EXPIRE_S = 15


def discovery(bed: str, simulated: bool) -> tuple[str, str]:
    """The topic, and the payload to retain on it."""

    def sensor(name: str, field: str, unit: str, value: str, **more: str) -> dict[str, object]:
        # `None` clears a value, while a template that fails would keep the old one.
        return {
            "platform": "sensor",
            "name": name,
            "state_topic": topic(bed, "reading"),
            "value_template": f"{{% set x = value_json.{field} %}}{{{{ None if x is none else {value} }}}}",
            "unit_of_measurement": unit,
            "state_class": "measurement",
            "expire_after": EXPIRE_S,
            **more,
        }

    def alarm(name: str, test: str) -> dict[str, object]:
        return {
            "platform": "binary_sensor",
            "name": name,
            "device_class": "problem",
            "state_topic": topic(bed, "alarms"),
            "value_template": f"{{{{ 'ON' if value_json.active | {test} | list else 'OFF' }}}}",
            "json_attributes_topic": topic(bed, "alarms"),
        }

    to_5_ml = "(x / 5) | round | int * 5"  # Home Assistant stores every change
    components: dict[str, dict[str, object]] = {
        "volume": sensor("Volume", "volume_ml", "mL", to_5_ml, device_class="volume_storage"),
        "volume_high": sensor("Volume at most", "high_ml", "mL", to_5_ml, device_class="volume_storage"),
        "fill_rate": sensor("Fill rate", "fill_ml_per_min", "mL/min", "x | round(1)"),
        "time_to_limit": sensor(
            "Time to limit", "time_to_limit_s", "min", "(x / 60) | round | int", device_class="duration"
        ),
        "full": alarm("Full", "selectattr('kind', 'eq', 'full')"),
        "physiological": alarm("Bladder alarm", "selectattr('physiological')"),
        "technical": alarm("Technical alarm", "rejectattr('physiological')"),
        "void": {
            "platform": "event",
            "name": "Void",
            "event_types": ["void"],
            "state_topic": topic(bed, "event"),
            "value_template": "{% set e = value_json %}{{ ({'event_type': 'void', 'voided_ml': e.voided_ml,"
            " 'residual_ml': e.residual_ml} if e.kind == 'void' and e.revision == 1 else {}) | tojson }}",
        },
    }
    config = {
        "device": {
            "identifiers": [f"vesica-{bed}"],
            "name": f"Bladder {bed}" + (" (simulated)" if simulated else ""),
            "model": "Vesica",
            "sw_version": version("vesica"),
        },
        "origin": {"name": "Vesica"},
        "availability": [
            {
                "topic": topic(bed, "status"),
                "value_template": "{{ 'online' if value_json.online else 'offline' }}",
            }
        ],
        "components": {key: c | {"unique_id": f"vesica-{bed}-{key}"} for key, c in components.items()},
    }
    return f"homeassistant/device/vesica/{bed}/config", json.dumps(config)
