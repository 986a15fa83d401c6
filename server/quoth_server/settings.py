"""Every setting, from flags or arguments, then `QUOTH_*` variables, then `quoth.toml` in the data folder."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, HttpUrl, ImportString, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict, SettingsError

from quoth_server.domain import times
from quoth_server.domain.errors import first_line, invalid
from quoth_server.domain.models import ROLES, WRITER, ModelSpec
from quoth_server.dynamics.consolidation import Triggers
from quoth_server.models.interface import LanguageSpec
from quoth_server.models.loader import RuntimeOptions, specify
from quoth_server.models.plugins import Plugins
from quoth_server.recall.ranker import Mechanism
from quoth_server.webhooks.allowlist import AllowRule

FILE_NAME = "quoth.toml"

Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Minutes = Annotated[float, Field(ge=0, le=1e7)]
Chore = Literal["consolidate", "forget", "tune"]


class Settings(BaseSettings):
    """`docs/reference/settings.md` describes each."""

    model_config = SettingsConfigDict(env_prefix="QUOTH_", env_ignore_empty=True, extra="forbid", frozen=True)

    database: SecretStr = SecretStr("")
    role: Literal["all", "api", "worker"] = "all"
    listen: str = "127.0.0.1:50051"
    http: str = ""
    console_urls: Annotated[list[str], NoDecode] = []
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
    llm_importance: bool = False
    plugins: Annotated[list[ImportString[Any]], NoDecode] = []
    mechanisms: Annotated[list[Mechanism], NoDecode] = list(get_args(Mechanism))
    schedule: Annotated[list[Chore], NoDecode] = ["consolidate"]
    consolidate_tokens: int = Field(4000, gt=0)
    consolidate_turns: int = Field(50, gt=0, le=1_000_000)
    consolidate_idle_minutes: Minutes = 30
    consolidate_cooldown_minutes: Minutes = 10
    prices: dict[str, tuple[Price, Price]] = {}
    webhook_allow: Annotated[list[str], NoDecode] = []
    log_format: Literal["text", "json"] = "text"
    log_calls: bool = False
    audit_days: float = Field(400, gt=0, le=36_500)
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
        except SettingsError:
            raise invalid('QUOTH_PRICES is not JSON such as {"MODEL": [0.15, 0.6]}') from None
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"]))
            if problem["type"] == "extra_forbidden":
                raise invalid(f"there is no setting {name!r}; the settings are {', '.join(cls.model_fields)}") from None
            text = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "import_error":
                text += "; write it as MODULE:NAME, with the module on PYTHONPATH"
            raise invalid(f"the setting {name} is wrong: {text}" if name else text) from None

    @field_validator("prices", mode="before")
    @classmethod
    def _from_flags(cls, given: object) -> object:
        if not isinstance(given, list):
            return given
        if not all("=" in str(price) for price in given):
            raise ValueError("write a price as MODEL=IN,OUT, for a million tokens each way")
        return {
            model: [*pair.split(","), 0][: max(2, pair.count(",") + 1)]
            for model, pair in (p.rsplit("=", 1) for p in given)
        }

    @field_validator("console_urls", "webhook_allow", "plugins", "mechanisms", "schedule", mode="before")
    @classmethod
    def _listed(cls, given: object) -> object:
        if isinstance(given, str):
            return [] if given == "none" else given.replace(",", " ").split()
        return given

    @field_validator("console_urls")
    @classmethod
    def _origins(cls, texts: list[str]) -> list[str]:
        """As a browser writes them."""
        urls = list(map(HttpUrl, texts))
        if any(url.path != "/" or url.username or url.query or url.fragment for url in urls):
            raise ValueError("give only a scheme, a host and any port, such as https://memory.example.com")
        return [str(url).rstrip("/") for url in urls]

    @field_validator("webhook_allow")
    @classmethod
    def _rules(cls, texts: list[str]) -> list[str]:
        for text in texts:
            AllowRule.parse(text)
        return texts

    @field_validator("plugins")
    @classmethod
    def _instances(cls, given: list[Any]) -> list[Any]:
        try:
            made = [one() if isinstance(one, type) else one for one in given]
        except Exception as error:  # It is the user's code.
            raise ValueError(f"a plug-in's class could not be made: {type(error).__name__}: {error}") from None
        Plugins.of(made)
        return made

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
        if self.llm_importance and (WRITER not in self.language_specs or self.plugged.scorer):
            raise ValueError("--llm-importance needs a writer, and no plug-in that scores importance; give --llm")
        if self.embedder and self.plugged.embedder:
            raise ValueError("a plug-in is the embedder too; give it or --embedder, not both")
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
        if plugin := self.plugged.embedder:
            return ModelSpec(Plugins.name_of(plugin))
        return (
            specify(self.embedder, self.query_prefix, self.document_prefix, self.embedder_url)
            if self.embedder
            else None
        )

    @property
    def runtime_options(self) -> RuntimeOptions:
        return RuntimeOptions(self.runtime, self.device, self.embedder_key.get_secret_value(), self.plugged.embedder)

    @property
    def plugged(self) -> Plugins:
        return Plugins.of(self.plugins)

    @property
    def triggers(self) -> Triggers:
        minutes = (self.consolidate_idle_minutes, self.consolidate_cooldown_minutes)
        return Triggers(self.consolidate_tokens, self.consolidate_turns, *(int(n * 60 * times.SECOND) for n in minutes))
