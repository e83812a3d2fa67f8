"""The `[kafka]` table of the configuration."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FilePath, SecretStr, model_validator


class KafkaSettings(BaseModel):
    """How to reach the brokers and how to use them. Both clients take the same settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    start: Literal["earliest", "latest"] = Field("earliest", description="Where a new app starts to read.")
    skip_gaps: bool = Field(False, description="Go on when events were deleted before they were read.")
    last_batch: Literal["published", "unpublished"] | None = Field(
        None, description="What became of a commit whose outcome Kafka has forgotten."
    )
    compression: Literal["none", "gzip", "snappy", "lz4", "zstd"] = Field(
        "lz4", description="The codec of what is written. Every codec is read."
    )
    tls: bool = Field(False, description="Encrypt connections. Any of the tls_ files turns this on.")
    tls_ca_file: FilePath | None = Field(None, description="Trusted certificates; default: the system's.")
    tls_cert_file: FilePath | None = Field(None, description="This client's certificate, as PEM.")
    tls_key_file: FilePath | None = Field(None, description="The key of that certificate, as PEM.")
    tls_key_password: SecretStr | None = Field(None, description="The password of that key.")
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = Field(
        "PLAIN", description="How to log in, if sasl_username is set."
    )
    sasl_username: str | None = Field(None, description="The user to log in as.")
    sasl_password: SecretStr | None = Field(None, description="That user's password.")
    timeout: float = Field(
        10, ge=1, le=120, description="Seconds of silence after which a broker or a worker counts as gone."
    )
    transaction_timeout: float | None = Field(
        None, ge=1, description="Seconds that a transaction may last; default: 60, or timeout when shared."
    )
    shared_batch: int = Field(
        8192, ge=1, le=32768, description="The most events that a shared worker predicts before it learns."
    )
    snapshot_bytes: int = Field(
        64 << 20, ge=1, description="How much the learn log grows, at least, between two snapshots."
    )

    @model_validator(mode="after")
    def _check_pairs(self) -> Self:
        for one, other in ("sasl_username", "sasl_password"), ("tls_cert_file", "tls_key_file"):
            if (getattr(self, one) is None) != (getattr(self, other) is None):
                raise ValueError(f"{one} and {other} go together: set both or neither")
        return self

    @property
    def security_protocol(self) -> str:
        encrypted = self.tls or self.tls_ca_file or self.tls_cert_file
        if self.sasl_username is None:
            return "SSL" if encrypted else "PLAINTEXT"
        return "SASL_SSL" if encrypted else "SASL_PLAINTEXT"
