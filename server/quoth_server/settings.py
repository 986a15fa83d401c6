"""Every setting, from flags or arguments, then `QUOTH_*` variables, then `quoth.toml` in the data folder."""

import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from quoth_server.domain.calls import ROLES
from quoth_server.domain.errors import first_line, invalid
from quoth_server.domain.models import ModelSpec
from quoth_server.models.language import LanguageSpec
from quoth_server.models.loading import Host, specify

FILE_NAME = "quoth.toml"


class Settings(BaseSettings):
    """`docs/settings.md` describes each."""

    model_config = SettingsConfigDict(env_prefix="QUOTH_", env_ignore_empty=True, extra="forbid", frozen=True)

    listen: str = "127.0.0.1:50051"
    tls: Literal["auto"] | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    insecure: bool = False
    embedder: str = ""
    embedder_url: str = Field("", pattern=r"^$|^https?://.")
    embedder_key: SecretStr = SecretStr("")
    query_prefix: str | None = None
    document_prefix: str | None = None
    runtime: Literal["auto", "onnx", "torch"] = "auto"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    reranker: str = ""
    ranker: Path | None = None
    llm: str = ""
    llm_url: str = Field("", pattern=r"^$|^https?://.")
    llm_key: SecretStr = SecretStr("")
    llm_timeout: float = Field(120, gt=0)
    writer: str = ""
    reviewer: str = ""
    planner: str = ""
    summariser: str = ""
    index_memory_mb: int = Field(2048, gt=0)
    log_days: float = Field(7, gt=0, le=36_500)

    @classmethod
    def load(cls, folder: Path, **given: Any) -> "Settings":
        """A given value of None counts as not given."""
        file = folder / FILE_NAME
        try:
            in_file = tomllib.loads(file.read_text("utf-8-sig")) if file.exists() else {}
        except (OSError, ValueError) as error:
            raise invalid(f"cannot read {file}: {first_line(error)}") from None
        chosen = {name: value for name, value in given.items() if value is not None}
        try:
            return cls(**{**in_file, **EnvSettingsSource(cls)(), **chosen})
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"]))
            if problem["type"] == "extra_forbidden":
                raise invalid(f"there is no setting {name!r}; the settings are {', '.join(cls.model_fields)}") from None
            text = problem["msg"].removeprefix("Value error, ")
            raise invalid(f"the setting {name} is wrong: {text}" if name else text) from None

    @model_validator(mode="after")
    def _consistent(self) -> "Settings":
        if (self.tls_cert is None) != (self.tls_key is None):
            raise ValueError("TLS needs both --tls-cert and --tls-key")
        if self.tls and self.tls_cert:
            raise ValueError("--tls auto makes its own certificate; give it or --tls-cert, not both")
        if not self.embedder and (self.embedder_url or self.query_prefix or self.document_prefix):
            raise ValueError("an embedder's URL or prefixes need its name too; give --embedder")
        if self.llm_url and not self.language_specs:
            raise ValueError("--llm-url needs the model's name too; give --llm")
        return self

    @property
    def language_specs(self) -> dict[str, LanguageSpec]:
        """By role."""
        named, key = {role: getattr(self, role) or self.llm for role in ROLES}, self.llm_key.get_secret_value()
        return {
            role: LanguageSpec.parse(name, self.llm_url, key, self.llm_timeout)
            for role, name in named.items()
            if name not in ("", "off")
        }

    @property
    def model_spec(self) -> ModelSpec | None:
        """None leaves the choice to the database."""
        return (
            specify(self.embedder, self.query_prefix, self.document_prefix, self.embedder_url)
            if self.embedder
            else None
        )

    @property
    def host(self) -> Host:
        return Host(self.runtime, self.device, self.embedder_key.get_secret_value())
