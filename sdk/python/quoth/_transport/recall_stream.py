"""Reading a Recall stream."""

from collections.abc import Generator, Iterable
from typing import Any

from quoth import chat
from quoth._convert.recall import decode_evidence, decode_pack, decode_reading, encode_recall_request
from quoth._transport.connection import Attempts, Connection
from quoth.errors import QuothError
from quoth.types import ContextOptions, Evidence, Pack, Reading, RecallOptions

Event = Reading | list[Evidence] | Pack


def events(
    connection: Connection, scopes: Iterable[str], query: str | None, options: RecallOptions
) -> Generator[Event]:
    """If the stream breaks it starts over, with a Reading that voids what came before."""
    request = encode_recall_request(scopes, query, options)
    attempts = Attempts(connection, options.get("timeout", connection.timeout))
    while True:
        evidence: list[Evidence] = []
        try:
            for response in connection.stream(connection.memory.Recall, request, attempts.time_left):
                match response.WhichOneof("event"):
                    case "reading":
                        yield (reading := decode_reading(response.reading))
                    case "evidence":
                        batch = [decode_evidence(item) for item in response.evidence.evidence]
                        evidence += batch
                        yield batch
                    case "pack":
                        yield decode_pack(response.pack, evidence, reading)
                        evidence = []
            return
        except QuothError as error:
            attempts.failed(error)


def context(
    connection: Connection,
    scopes: Iterable[str],
    messages: Iterable[chat.Message],
    budget: int | None,
    options: ContextOptions,
) -> str:
    if not (query := chat.query(messages)):
        return ""
    chosen: Any = {**options, "budget": budget}
    return final_pack(events(connection, scopes, query, chosen)).prompt


def final_pack(stream: Iterable[Event]) -> Pack:
    *_, last = stream
    if not isinstance(last, Pack):
        raise QuothError("the server ended a recall without a pack")
    return last
