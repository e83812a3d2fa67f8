"""The address of a topic."""

import re
from dataclasses import dataclass
from typing import Self

from stream_nb.errors import StreamNbError

_SERVER = r"(?:[\w.-]+|\[[0-9A-Fa-f:]+\])(?::\d{1,5})?"
_URL = re.compile(rf"kafka://({_SERVER}(?:,{_SERVER})*)/([A-Za-z0-9._-]{{1,249}})/?")


def is_kafka(url: str) -> bool:
    return url.startswith("kafka://")


@dataclass(frozen=True)
class Address:
    servers: str
    """HOST:PORT of one or more brokers, separated by commas."""
    topic: str

    @classmethod
    def parse(cls, url: str) -> Self:
        if "@" in url:  # The address holds a password, so it is not repeated.
            raise StreamNbError(
                "a Kafka address takes no login: set STREAM_NB_KAFKA__SASL_USERNAME and "
                "STREAM_NB_KAFKA__SASL_PASSWORD instead"
            )
        match = _URL.fullmatch(url)
        if not match or any(int(port) > 65535 for port in re.findall(r":(\d+)(?:,|$)", match[1])):
            raise StreamNbError(f"{url!r} is no Kafka address: write it as kafka://HOST:PORT/TOPIC")
        return cls(*match.groups())
