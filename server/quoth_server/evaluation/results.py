"""The results of an evaluation run, and the summary that is worked out from them.

A `Run` says what happened to each question. It is what `quoth eval --out` writes, and every report comes from it. The
fields of the classes here are the keys of that file and of the `--json` output.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from quoth_server.domain.errors import first_line, invalid_request
from quoth_server.evaluation.scoring import METRICS
from quoth_server.fitting import intervals
from quoth_server.fitting.intervals import Estimate

STAGES = ("store", "gate", "filter", "index", "gather", "rank", "pack", "context", "cut")
"""The stages that can lose a record, in order.

"cut" means quoted only in part. Context does not report stages, so it loses a record at "gate" if it found that the
question needs no memory, and otherwise at "context".
"""


class Miss(BaseModel):
    """A labelled record that a pack did not quote in full."""

    record: str
    """The id that the set gives the record."""
    stage: str
    """The one of `STAGES` that lost it."""
    rank: int | None
    """Its rank among the candidates, if it was one."""
    credit: float
    """How much of it was quoted, from 0 to 1."""
    excerpt: str


class BudgetResult(BaseModel):
    """How one question did at one budget."""

    marks: dict[str, Annotated[float, Field(ge=0, le=1)]]
    """By metric."""
    tokens: int | None = Field(None, ge=0)
    """The size of the prompt. Runs that earlier releases saved lack it."""
    misses: list[Miss] = []
    reply: str | None = None
    """What the answering model replied, if there was one."""
    failure: str | None = None
    """Why a model gave no reply or no verdict. There is then no mark for accuracy."""


class QuestionResult(BaseModel):
    """How one question did at each budget."""

    key: str
    """A hash of the question, its labels and its scope's records, by which two runs' results are paired."""
    set_name: str
    scope: str
    id: str
    kind: str
    text: str
    need: str | None = None
    """What Context found that the question needs, as in `Pack.need`. None if it was asked by a recall."""
    milliseconds: float = Field(ge=0, allow_inf_nan=False)
    """How long the call took at the first budget."""
    budgets: dict[int, BudgetResult]

    @property
    def scope_key(self) -> tuple[str, str]:
        """What identifies the question's scope among several sets."""
        return self.set_name, self.scope


class Run(BaseModel):
    """The results of one evaluation, with how it was set up."""

    format: Literal[1]
    version: str
    """The version of Quoth that made it."""
    setup: dict[str, str]
    """The models, and every option and setting that was not at its default."""
    budgets: list[int] = Field(min_length=1)
    left_out: dict[str, int] = {}
    """How many parts of the sets could not be used, by reason."""
    faults: dict[str, int] = {}
    """How many things went wrong and may have moved the figures, by cause."""
    results: list[QuestionResult] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_budgets(self) -> Self:
        if any(set(result.budgets) != set(self.budgets) for result in self.results):
            raise ValueError("a question lacks one of the budgets")
        return self

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a run from its file."""
        try:
            return cls.model_validate_json(path.read_text("utf-8-sig"))
        except (OSError, UnicodeError) as error:
            raise invalid_request(f"cannot read {path}: {first_line(error)}") from None
        except ValidationError as error:
            first_error = error.errors()[0]
            field_path = ".".join(map(str, first_error["loc"]))
            cause = f"{field_path}: {first_error['msg']}" if field_path else first_error["msg"]
            raise invalid_request(f"{path} is not a run from quoth eval --out ({cause})") from None

    def misses(self) -> Iterator[dict[str, Any]]:
        """Yield each miss as a flat JSON object, together with its question and budget."""
        for result in self.results:
            question = {
                "set": result.set_name,
                "scope": result.scope,
                "id": result.id,
                "kind": result.kind,
                "question": result.text,
            }
            for budget, budget_result in result.budgets.items():
                for miss in budget_result.misses:
                    yield {**question, "budget": budget, **miss.model_dump()}


@dataclass(frozen=True, slots=True)
class SummaryRow:
    """A run's figures for one group of questions."""

    kind: str
    """The group's name: "all", a set or a kind of question."""
    questions: int
    p50_ms: Estimate
    p95_ms: Estimate
    budgets: dict[int, dict[str, Estimate]]
    """The mean marks, by budget and metric."""
    misses: dict[int, dict[str, int]]
    """By budget, how many labelled records each stage lost."""
    tokens: dict[int, Estimate]
    """The mean size of the prompts, by budget. Empty if the run did not save their sizes."""
    stopped: Estimate | None
    """The share of the questions that Context found to need no memory. None if they were asked by a recall."""


@dataclass(frozen=True, slots=True)
class RunSummary:
    """A run's figures, overall and by set and kind of question."""

    sets: list[str]
    scopes: int
    setup: dict[str, str]
    left_out: dict[str, int]
    faults: dict[str, int]
    rows: list[SummaryRow]
    """The first is for all the questions."""


def summarise(run: Run) -> RunSummary:
    """Work out a run's figures, with their intervals."""
    return RunSummary(
        sets=_set_names(run.results),
        scopes=len({result.scope_key for result in run.results}),
        setup=run.setup,
        left_out=run.left_out,
        faults=run.faults,
        rows=[_summarise_group(name, results, run.budgets) for name, results in group_results(run.results)],
    )


def group_results(results: Sequence[QuestionResult]) -> list[tuple[str, list[QuestionResult]]]:
    """Return the named groups that a report has rows for.

    All the questions come first. Then come those of each set, and of each kind in a set, where there are several.
    """
    groups = [("all", list(results))]
    set_names = _set_names(results)
    for set_name in set_names:
        set_results = [result for result in results if result.set_name == set_name]
        prefix = ""
        if len(set_names) > 1:
            groups.append((set_name, set_results))
            prefix = f"{set_name}: "

        kinds = sorted({result.kind for result in set_results})
        if len(kinds) > 1:
            for kind in kinds:
                kind_results = [result for result in set_results if result.kind == kind]
                groups.append((prefix + (kind or "no kind"), kind_results))
    return groups


def estimate_latency(results: Sequence[QuestionResult], share: float) -> Estimate:
    """Estimate a quantile of the calls' milliseconds, such as the median for a `share` of 0.5."""
    milliseconds = [result.milliseconds for result in results]
    return intervals.quantile(milliseconds, [result.scope_key for result in results], share)


def estimate_tokens(results: Sequence[QuestionResult], budget: int) -> Estimate | None:
    """Estimate the mean size of the prompts at one budget, or return None if their sizes were not saved."""
    sizes = [tokens for result in results if (tokens := result.budgets[budget].tokens) is not None]
    if len(sizes) < len(results):
        return None
    return intervals.mean(sizes, [result.scope_key for result in results], bounds=(0, budget))


def estimate_stopped(results: Sequence[QuestionResult]) -> Estimate | None:
    """Estimate the share of questions that Context's gate stopped, or return None if they were asked by a recall."""
    if not any(result.need for result in results):
        return None
    is_stopped = [result.need == "nothing" for result in results]
    return intervals.mean(is_stopped, [result.scope_key for result in results])


def _set_names(results: Sequence[QuestionResult]) -> list[str]:
    return list(dict.fromkeys(result.set_name for result in results))


def _summarise_group(name: str, results: Sequence[QuestionResult], budgets: Sequence[int]) -> SummaryRow:
    return SummaryRow(
        kind=name,
        questions=len(results),
        p50_ms=estimate_latency(results, 0.5),
        p95_ms=estimate_latency(results, 0.95),
        budgets={budget: _mean_marks(results, budget) for budget in budgets},
        misses={budget: _count_misses(results, budget) for budget in budgets},
        tokens={budget: mean for budget in budgets if (mean := estimate_tokens(results, budget))},
        stopped=estimate_stopped(results),
    )


def _mean_marks(results: Sequence[QuestionResult], budget: int) -> dict[str, Estimate]:
    """Return each metric's mean at one budget, over the questions that have a mark for it."""
    means = {}
    for metric in METRICS:
        if marked := [result for result in results if metric in result.budgets[budget].marks]:
            marks = [result.budgets[budget].marks[metric] for result in marked]
            means[metric] = intervals.mean(marks, [result.scope_key for result in marked])
    return means


def _count_misses(results: Sequence[QuestionResult], budget: int) -> dict[str, int]:
    """Return how many records each stage lost at one budget, in the order of the stages."""
    counts = Counter(miss.stage for result in results for miss in result.budgets[budget].misses)
    return {stage: counts[stage] for stage in STAGES if counts[stage]}
