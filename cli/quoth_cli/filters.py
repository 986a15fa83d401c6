"""The options that narrow records down."""

from typing import Annotated, Any, cast

import typer

from quoth.types import Filter
from quoth_cli.options import moment

Since = Annotated[str | None, typer.Option(help="Only records from this date or time on.")]
Until = Annotated[str | None, typer.Option(help="Only records before this date or time.")]
AnyOf = Annotated[list[str] | None, typer.Option(help="Only records with this one. Repeat for any of several.")]
AllOf = Annotated[list[str] | None, typer.Option(help="Only records with this one. Repeat to need several.")]


def record_filter(since: str | None, until: str | None, timezone: str | None, **lists: Any) -> Filter:
    return cast(
        Filter, {"since": moment(since, "--since", timezone), "until": moment(until, "--until", timezone), **lists}
    )
