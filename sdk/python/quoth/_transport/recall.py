"""Making a Recall call, and reading its stream of responses."""

from collections.abc import Generator, Iterable

from quoth._convert.recall import decode_evidence, decode_pack, decode_reading, encode_recall_request
from quoth._transport.connection import Connection, Retrier
from quoth.errors import QuothError
from quoth.types import Evidence, Pack, Reading, RecallOptions

RecallEvent = Reading | list[Evidence] | Pack
"""One part of a recall, as its stream delivers it."""


def stream_recall(
    connection: Connection, scopes: Iterable[str], query: str | None, options: RecallOptions
) -> Generator[RecallEvent]:
    """Yield the parts of a recall. If the stream breaks it starts over, with a Reading that voids what came before."""
    request = encode_recall_request(scopes, query, options)
    retrier = Retrier(connection, timeout=options.get("timeout", connection.timeout))
    while True:
        evidence: list[Evidence] = []  # All that has arrived since the last pack.
        try:
            for response in connection.stream(connection.memory.Recall, request, timeout=retrier.time_left):
                match response.WhichOneof("event"):
                    case "reading":
                        reading = decode_reading(response.reading)
                        yield reading
                    case "evidence":
                        batch = [decode_evidence(quote) for quote in response.evidence.evidence]
                        evidence += batch
                        yield batch
                    case "pack":
                        yield decode_pack(response.pack, evidence, reading)
                        evidence = []
            return
        except QuothError as error:
            retrier.wait_or_raise(error)


def final_pack(events: Iterable[RecallEvent]) -> Pack:
    """Read a recall to its end, and return its last pack."""
    *_, last_event = events
    if not isinstance(last_event, Pack):
        raise QuothError("the server ended a recall without a pack")
    return last_event
