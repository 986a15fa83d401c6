"""The settings that a run opens its data with."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from quoth_server.domain.errors import invalid
from quoth_server.models.plugins import Plugins
from quoth_server.settings import Settings

_FIXED = {"database": "", "role": "all"}
_OF_SERVING = {*_FIXED, "listen", "http", "tls", "tls_cert", "tls_key", "insecure", "log_format", "log_calls"}
_LOGIN_OR_QUERY = re.compile(r"(?<=://)[^/]*@|\?.*")


def load(given: Mapping[str, str], llm_url: str | None, scratch: Path) -> Settings:
    """What was given, then the `QUOTH_*` variables, but for those that would lead to other data or change it."""
    if fixed := given.keys() & _FIXED:
        raise invalid(f"--set cannot change {min(fixed)}: an evaluation runs in a folder of its own")
    if unknown := given.keys() - Settings.model_fields:
        known = ", ".join(name for name in Settings.model_fields if name not in _OF_SERVING)
        raise invalid(f"there is no setting {min(unknown)!r}; the settings are {known}")
    chosen: dict[str, Any] = {"schedule": "", **given, **_FIXED}
    settings = Settings.load(scratch, **chosen)
    return Settings.load(scratch, **chosen | {"llm_url": llm_url}) if llm_url and settings.language_specs else settings


def described(settings: Settings) -> dict[str, str]:
    """Those that are not at their defaults, without keys."""
    defaults = {name: field.default for name, field in Settings.model_fields.items()}
    defaults["schedule"] = []
    values = dict(settings) | {"plugins": list(map(Plugins.name_of, settings.plugins))}
    changed = {
        name: (",".join(value) or "none") if isinstance(value, list) else str(value)
        for name, value in values.items()
        if value != defaults[name] and name not in _OF_SERVING and not isinstance(value, SecretStr)
    }
    return {name: _LOGIN_OR_QUERY.sub("", text) if "://" in text else text for name, text in changed.items()}
