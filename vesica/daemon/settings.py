"""Each setting is declared once, here, and is a flag, a TOML key and an environment variable."""

import argparse
import difflib
import ipaddress
import os
import re
import tomllib
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)

from vesica.messages.base import Value, explain

MAX_FILE_BYTES = 1_000_000
MAX_BEDS = 200
MQTT_PORT = 1883
HTTP_PORT = 8750


class BrokerAddress(NamedTuple):
    host: str
    port: int
    tls: bool = False

    @classmethod
    def parse(cls, url: str) -> Self:
        if "@" in url:
            raise ValueError("keep the user and password out of it; set broker_user and broker_password")
        parts = urlsplit(url)
        if parts.scheme not in ("mqtt", "mqtts") or not parts.hostname or parts.path.strip("/"):
            raise ValueError("write it as mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS")
        tls = parts.scheme == "mqtts"
        return cls(parts.hostname, parts.port or (8883 if tls else MQTT_PORT), tls)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"


def check_bed_name(name: str) -> str:
    """It becomes part of a topic and of a file name."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", name):
        raise ValueError("a bed's name is up to 40 letters, digits, - and _, such as ward3-bed12")
    return name


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it takes a number, not true or false")
    return value


Number = BeforeValidator(_not_a_switch)
Port = Annotated[int, Number, Field(ge=0, le=65535)]
File = Annotated[Path, AfterValidator(Path.expanduser)]


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "vesica"


class BrokerSettings(Value):
    model_config = ConfigDict(coerce_numbers_to_str=True, use_attribute_docstrings=False)

    broker: Annotated[str, AfterValidator(lambda url: str(BrokerAddress.parse(url.strip())))] | None = Field(
        None, description="mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS (default: the embedded broker)"
    )
    broker_user: str | None = Field(None, description="the user name at the broker")
    broker_password: SecretStr | None = Field(None, description="its password; better set in the environment")
    broker_ca: File | None = Field(None, description="authorities to trust (default: the system's), as PEM")
    broker_certificate: File | None = Field(None, description="a client certificate and its key, as PEM")

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if (self.broker_ca or self.broker_certificate) and not (self.broker or "").startswith("mqtts:"):
            raise ValueError("certificates are used only with TLS; set broker to mqtts://HOST:PORT")
        if self.broker_password and not self.broker_user:
            raise ValueError("broker_password needs broker_user")
        return self


class BedSettings(BrokerSettings):
    device: str | None = Field(None, description="the scanner: serial:PORT, ble:ADDRESS or tcp:HOST:PORT")
    bed: Annotated[str, AfterValidator(check_bed_name)] | None = Field(
        None, description="the bed's name in topics and files (default: the scanner's serial number)"
    )
    protocol: Annotated[str, AfterValidator(str.lower)] = Field("vesica", description="vesica or sciospec")
    serial_number: str | None = Field(None, description="accept only the scanner with this serial number")
    model: File | None = Field(None, description="a model file (default: the belt model)")
    reference: File | None = Field(
        None, description="for a scene with no person, map against this file's first frame"
    )
    current_ma: Annotated[float, Number, Field(gt=0)] | None = Field(
        None, description="the injected current (default: the scene's, up to the limit)"
    )
    rate_hz: Annotated[float, Number] = Field(2.5, description="frames a second")
    gain: Annotated[int, Number] = Field(1, description="the gain of every channel, 1 to 100")
    applied_part: Annotated[Literal["CF", "BF"], BeforeValidator(lambda part: str(part).upper())] = Field(
        "CF", description="CF or BF, which sets the current limit"
    )
    nobody_attached: bool = Field(False, description="lift the current limit, for a scene with no person")
    data_dir: File = Field(
        default_factory=_default_data_dir, description="where recordings go (default: ~/.local/share/vesica)"
    )
    keep_days: Annotated[float, Number, Field(ge=1)] | None = Field(
        None, description="delete wears this long after they end (default: never)"
    )
    mqtt_commands: bool = Field(False, description="accept commands over MQTT")
    home_assistant: bool = Field(False, description="announce the bed to Home Assistant")
    trace: bool = Field(False, description="print every decoded packet")


class Settings(BedSettings):
    """The process's own settings, beside those that its beds inherit."""

    mqtt_port: Port | None = Field(
        None, description=f"the embedded broker's port on loopback; 0 takes a free one (default: {MQTT_PORT})"
    )
    http_host: str = Field("127.0.0.1", description="where the page listens")
    http_port: Port | None = Field(
        None, description=f"the page's port; 0 takes a free one (default: {HTTP_PORT} if it is free)"
    )
    http_token: SecretStr | None = Field(
        None, description="what the page demands, 16 characters or more; better set in the environment"
    )
    beds: Annotated[tuple[dict[str, Any], ...], Field(max_length=MAX_BEDS)] = ()

    @model_validator(mode="after")
    def _page_is_guarded(self) -> Self:
        if self.http_token is None and not is_loopback(self.http_host):
            raise ValueError("a page that listens beyond loopback needs a token; set VESICA_HTTP_TOKEN")
        if self.http_token is not None and len(self.http_token) < 16:
            raise ValueError("http_token needs at least 16 characters")
        return self

    def each_bed(self) -> list[BedSettings]:
        """One for each `[[beds]]` table, or the only one."""
        common = {name: getattr(self, name) for name in BedSettings.model_fields}
        if self.beds and (self.device or self.bed or self.serial_number):
            raise ValueError(
                "with [[beds]], set device, bed and serial_number in each table and nowhere else"
            )
        beds = []
        for number, table in enumerate(self.beds, 1):
            try:
                beds.append(bed := BedSettings.model_validate(common | table))
            except ValidationError as error:
                raise ValueError(f"[[beds]] table {number}: {explain(error)}") from None
            if not (bed.bed and bed.device):
                raise ValueError(f"[[beds]] table {number} needs both bed and device")
        names = [str(bed.bed).lower() for bed in beds]
        scanners = [f"{bed.device} {bed.serial_number or ''}".strip() for bed in beds]
        for what, values in (("name", names), ("device", scanners)):
            if twice := next((value for value in values if values.count(value) > 1), None):
                raise ValueError(f"two beds have the {what} {twice}; give each its own")
        if not beds and not self.device:
            raise ValueError(
                "no scanner is named; give --device ADDRESS (vesica scan lists them) or --config"
            )
        return beds or [BedSettings.model_validate(common | {"bed": self.bed or self.serial_number})]


def add_flags(parser: argparse.ArgumentParser, names: Collection[str]) -> None:
    for name in names:
        field = Settings.model_fields[name]
        if field.description is None:
            continue
        flag, text = f"--{name.replace('_', '-')}", field.description
        if field.annotation is bool:
            parser.add_argument(flag, action=argparse.BooleanOptionalAction, help=text)
        else:
            shown = isinstance(field.default, str | float | int)
            text += f" (default: {field.default})" if shown else ""
            parser.add_argument(flag, metavar=name.rpartition("_")[2].upper(), help=text)
    parser.add_argument("--config", type=Path, metavar="FILE", help="a TOML file of the same settings")


def read_settings(
    args: argparse.Namespace, environment: Mapping[str, str] = os.environ, **defaults: object
) -> Settings:
    """A flag beats the environment, which beats the file."""
    config = args.config or environment.get("VESICA_CONFIG")
    values = defaults | (_read_file(Path(config)) if config else {})
    for name in Settings.model_fields.keys() - {"beds"}:
        given = getattr(args, name, None)
        if given is not None or (given := environment.get(f"VESICA_{name.upper()}")):
            values[name] = given
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise ValueError(f"wrong setting: {explain(error)}") from None


def _read_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise FileNotFoundError(f"there is no settings file {path}; check --config")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is over {MAX_FILE_BYTES} bytes, too large for settings; check --config")
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        pasted = re.search("[\xa0\u2018\u2019\u201c\u201d]", path.read_text("utf-8", "replace"))
        hint = f"; retype its {unicodedata.name(pasted[0]).lower()} as a plain one" if pasted else ""
        raise ValueError(f"{path} is not TOML in UTF-8: {error}{hint}") from None
    values = _read_table(document, Settings.model_fields, path)
    tables = values.get("beds", [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise ValueError(f"{path}: start each bed with a line [[beds]]")
    return values | {"beds": [_read_table(table, BedSettings.model_fields, path) for table in tables]}


def _read_table(table: dict[str, Any], known: Collection[str], path: Path) -> dict[str, Any]:
    values = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name in Settings.model_fields and name not in known:
            raise ValueError(f"{path}: {key} holds for all beds; move it above the first [[beds]]")
        if name not in known:
            likely = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean {likely[0]}?" if likely else "vesica run --help lists them"
            raise ValueError(f"{path}: there is no setting {key}; {hint}")
        if name in values:
            raise ValueError(f"{path}: {name} is set twice; keep one")
        is_path = name in ("model", "reference", "data_dir", "broker_ca", "broker_certificate")
        values[name] = path.parent / Path(value).expanduser() if is_path and isinstance(value, str) else value
    return values


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
