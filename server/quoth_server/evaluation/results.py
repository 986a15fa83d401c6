"""A run: what happened to each question. Every report is worked out from it, and it is what a run's file holds.

A run's figures, by kind of question.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from quoth_server.domain.errors import first_line, invalid
from quoth_server.evaluation.scoring import METRICS
from quoth_server.fitting import intervals
from quoth_server.fitting.intervals import Estimate

STAGES = ("store", "filter", "index", "gather", "rank", "pack", "cut")
"""In the order that a record passes them. All but the last are the server's."""


class Miss(BaseModel):
    record: str
    stage: str
    rank: int | None
    """Among the candidates, if it was one."""
    credit: float
    excerpt: str


class Outcome(BaseModel):
    """Of one question at one budget."""

    marks: dict[str, Annotated[float, Field(ge=0, le=1)]]
    misses: list[Miss] = []
    reply: str | None = None
    """The answering model's."""
    failure: str | None = None
    """Why a model gave no reply or no verdict. There is then no mark for accuracy."""


class Result(BaseModel):
    key: str
    """A hash of the question, its labels and its scope's records, by which runs are paired."""
    set_name: str
    scope: str
    id: str
    kind: str
    text: str
    milliseconds: float = Field(ge=0, allow_inf_nan=False)
    """At the first budget."""
    budgets: dict[int, Outcome]

    @property
    def cluster(self) -> tuple[str, str]:
        return self.set_name, self.scope


class Run(BaseModel):
    format: Literal[1]
    version: str
    setup: dict[str, str]
    """The models, and whatever was not at its default."""
    budgets: list[int] = Field(min_length=1)
    left_out: dict[str, int] = {}
    """By reason."""
    faults: dict[str, int] = {}
    """What went wrong and may have moved the numbers, by cause."""
    results: list[Result] = Field(min_length=1)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if any(set(result.budgets) != set(self.budgets) for result in self.results):
            raise ValueError("a question lacks one of the budgets")
        return self

    def misses(self) -> Iterator[dict[str, Any]]:
        """Each with its question and budget."""
        for result in self.results:
            asked = {"set": result.set_name, "scope": result.scope, "id": result.id, "kind": result.kind}
            for budget, outcome in result.budgets.items():
                for miss in outcome.misses:
                    yield {**asked, "question": result.text, "budget": budget, **miss.model_dump()}

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_text("utf-8-sig"))
        except (OSError, UnicodeError) as error:
            raise invalid(f"cannot read {path}: {first_line(error)}") from None
        except ValidationError as error:
            problem = error.errors()[0]
            cause = ": ".join(filter(None, (".".join(map(str, problem["loc"])), problem["msg"])))
            raise invalid(f"{path} is not a run from quoth eval --out ({cause})") from None


def groups(results: Sequence[Result]) -> list[tuple[str, list[Result]]]:
    """All the questions first; then those of each set, and of each kind, where there are several."""
    found = [("all", list(results))]
    sets = list(dict.fromkeys(result.set_name for result in results))
    for name in sets:
        own = [result for result in results if result.set_name == name]
        prefix = f"{name}: " if len(sets) > 1 else ""
        if prefix:
            found.append((name, own))
        if len(kinds := sorted({result.kind for result in own})) > 1:
            found += [(prefix + (kind or "no kind"), [r for r in own if r.kind == kind]) for kind in kinds]
    return found


@dataclass(frozen=True, slots=True)
class Row:
    kind: str
    questions: int
    p50_ms: Estimate
    p95_ms: Estimate
    budgets: dict[int, dict[str, Estimate]]
    misses: dict[int, dict[str, int]]
    """By budget, how many labelled records each stage lost."""


@dataclass(frozen=True, slots=True)
class Summary:
    sets: list[str]
    scopes: int
    setup: dict[str, str]
    left_out: dict[str, int]
    faults: dict[str, int]
    rows: list[Row]
    """The first is of all the questions."""


def summarise(run: Run) -> Summary:
    sets = list(dict.fromkeys(result.set_name for result in run.results))
    rows = [_row(kind, results, run.budgets) for kind, results in groups(run.results)]
    return Summary(sets, len({result.cluster for result in run.results}), run.setup, run.left_out, run.faults, rows)


def _row(kind: str, results: list[Result], budgets: list[int]) -> Row:
    times, scopes = [result.milliseconds for result in results], [result.cluster for result in results]
    p50, p95 = (intervals.quantile(times, scopes, share) for share in (0.5, 0.95))
    row = Row(kind, len(results), p50, p95, {}, {})
    for budget in budgets:
        row.budgets[budget] = {
            metric: intervals.mean([r.budgets[budget].marks[metric] for r in marked], [r.cluster for r in marked])
            for metric in METRICS
            if (marked := [result for result in results if metric in result.budgets[budget].marks])
        }
        lost = Counter(miss.stage for result in results for miss in result.budgets[budget].misses)
        row.misses[budget] = {stage: lost[stage] for stage in STAGES if lost[stage]}
    return row
