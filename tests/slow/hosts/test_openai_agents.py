"""Tests the adapter for the OpenAI Agents SDK in real runs, with a scripted model."""

import asyncio
import importlib
import sys

import pytest
from agents import (
    Agent,
    AgentsException,
    GuardrailFunctionOutput,
    RunConfig,
    Runner,
    RunState,
    SQLiteSession,
    function_tool,
    handoff,
    input_guardrail,
    output_guardrail,
)
from agents.testing import ScriptedModel, assistant_message, function_call

from quoth import AsyncMemory, InvalidRequestError, QuothError, UnavailableError
from quoth.adapters.openai_agents import QuothTurn
from support.samples import texts

ALLERGY = "I'm allergic to walnuts."
QUESTION = "Which cake on the menu can I eat?"
TURN = [QUESTION, "Let me look.", "The lemon tart."]


def menu() -> str:
    return "Walnut loaf; lemon tart."


def saying(*replies):
    """Return a model that gives these replies in order."""
    return ScriptedModel([assistant_message(reply)] for reply in replies)


def tool_loop(**tool_options):
    """Return an agent that calls the menu tool and then answers."""
    calling = [assistant_message("Let me look.", item_id="m1"), function_call("menu", {}, call_id="call-1")]
    model = ScriptedModel([calling, [assistant_message("The lemon tart.", item_id="m2")]])
    return Agent("Waiter", instructions="Be brief.", model=model, tools=[function_tool(menu, **tool_options)])


def config(turn):
    """Return the run configuration that puts the turn's recall before each model call."""
    return RunConfig(call_model_input_filter=turn.recall, tracing_disabled=True)


def instructions(agent):
    """Return the system instructions of each call that the agent made to its model."""
    return [call.system_instructions for call in agent.model.calls]


@pytest.mark.parametrize("streamed", [False, True])
async def test_a_tool_loop_recalls_once_stores_once_and_keeps_the_block_out_of_the_session(
    memory, scope, recalls, streamed
):
    scope.remember(ALLERGY, role="user")
    agent = tool_loop()
    session = SQLiteSession("chat-1")
    turn = QuothTurn(AsyncMemory(memory), "home", speaker="Ann", session=session.session_id)
    if streamed:
        result = Runner.run_streamed(agent, QUESTION, session=session, run_config=config(turn))
        with pytest.raises(InvalidRequestError, match="still streaming"):
            turn.remember_sync(result)
        assert [event async for event in result.stream_events()]
    else:
        result = await Runner.run(agent, QUESTION, session=session, run_config=config(turn))
    await turn.remember(result)

    first, second = instructions(agent)
    assert first == second
    assert first.startswith("Be brief.\n\n<memory")
    assert ALLERGY in first
    assert recalls == [["home"]]
    assert "<memory" not in repr([await session.get_items(), result.to_input_list()])
    assert {ack.status for ack in await turn.remember(result)} == {"DUPLICATE"}

    stored = list(scope.records(session="chat-1", source="openai-agents"))
    assert texts(stored) == TURN
    speakers = [(record.role, record.speaker) for record in stored]
    assert speakers == [("user", "Ann"), ("assistant", None), ("assistant", None)]


def test_run_sync_reads_each_user_s_scopes_and_writes_the_first(memory):
    memory.scope("ann").remember(ALLERGY)
    memory.scope("shared").remember("The menu changes on Fridays.")
    agent = Agent("Waiter", model=saying("Not the loaf.", "Any."))
    for user in ("ann", "bo"):
        turn = QuothTurn(memory, [user, "shared"])
        turn.remember_sync(Runner.run_sync(agent, QUESTION, run_config=config(turn)))
    assert [(ALLERGY in shown, "Fridays" in shown) for shown in instructions(agent)] == [(True, True), (False, True)]
    assert texts(memory.scope("bo").records()) == [QUESTION, "Any."]
    assert len(list(memory.scope("shared").records())) == 1


async def test_one_object_serves_a_session_s_turns_in_a_row(memory, scope):
    agent = Agent("Waiter", model=saying("Noted.", "Noted."))
    session = SQLiteSession("chat")
    turn = QuothTurn(memory, "home")
    await turn.remember(await Runner.run(agent, "Good morning.", session=session, run_config=config(turn)))
    scope.remember(ALLERGY, role="user")
    await turn.remember(await Runner.run(agent, QUESTION, session=session, run_config=config(turn)))
    assert instructions(agent)[0] is None
    assert ALLERGY in instructions(agent)[1]
    assert texts(scope.records()) == ["Good morning.", "Noted.", ALLERGY, QUESTION, "Noted."]


async def test_a_run_without_a_message_from_the_user_gets_the_standing_part(memory, scope, recalls):
    scope.pin(scope.remember("The kitchen closes at nine.").record_id)
    agent = tool_loop()
    await Runner.run(agent, [{"role": "developer", "content": "Greet."}], run_config=config(QuothTurn(memory, "home")))
    assert ["closes at nine" in shown for shown in instructions(agent)] == [True, True]
    assert recalls == [["home"]]


async def test_other_agents_get_the_block_and_what_agents_tell_each_other_is_not_stored(memory, scope, recalls):
    scope.remember(ALLERGY)
    cook = Agent("Cook", model=saying("No nuts in it."))
    waiter = Agent("Waiter", model=saying("The lemon tart."))
    steps = [
        [function_call("ask_cook", {"input": "Has the tart nuts?"}, call_id="call-1")],
        [function_call("transfer_to_waiter", {}, call_id="call-2")],
    ]
    handoffs = [handoff(waiter, nest_handoff_history=True)]
    host = Agent("Host", model=ScriptedModel(steps), tools=[cook.as_tool("ask_cook", "Ask.")], handoffs=handoffs)
    turn = QuothTurn(memory, "home")
    await turn.remember(await Runner.run(host, QUESTION, run_config=config(turn)))
    assert all(ALLERGY in shown for shown in (instructions(cook)[0], instructions(waiter)[0]))
    assert len(recalls) == 1
    assert texts(scope.records()) == [ALLERGY, QUESTION, "The lemon tart."]


@pytest.mark.parametrize("elsewhere", [False, True])
async def test_a_run_that_waits_for_approval_is_stored_once_it_ends(memory, scope, elsewhere):
    scope.remember(ALLERGY)
    agent = tool_loop(needs_approval=True)
    turn = QuothTurn(memory, "home")
    paused = await Runner.run(agent, QUESTION, run_config=config(turn))
    assert await turn.remember(paused) == []

    state = paused.to_state()
    if elsewhere:
        saved = state.to_string()
        assert "<memory" not in saved
        state = await RunState.from_string(agent, saved)
        turn = QuothTurn(memory, "home")
    state.approve(state.get_interruptions()[0])
    await turn.remember(await Runner.run(agent, state, run_config=config(turn)))
    assert ALLERGY in instructions(agent)[1]
    assert texts(scope.records()) == [ALLERGY, *TURN]


async def test_a_conversation_kept_by_the_server_gets_the_block_only_as_instructions(memory, scope):
    scope.remember(ALLERGY)
    agent = tool_loop()
    turn = QuothTurn(memory, "home")
    await turn.remember(await Runner.run(agent, QUESTION, conversation_id="conv_1", run_config=config(turn)))
    assert [ALLERGY in shown for shown in instructions(agent)] == [True, True]
    assert "<memory" not in repr([call.input for call in agent.model.calls])
    assert texts(scope.records()) == [ALLERGY, *TURN]


@pytest.mark.parametrize(("side", "guardrail"), [("input", input_guardrail), ("output", output_guardrail)])
async def test_a_run_that_a_guardrail_stops_is_not_stored(memory, scope, side, guardrail):
    model = saying("Something rude.")

    async def refuse(*_):
        while not model.calls:  # An input guardrail runs beside the model, and may be the slower.
            await asyncio.sleep(0.01)
        return GuardrailFunctionOutput(None, tripwire_triggered=True)

    guardrails = {f"{side}_guardrails": [guardrail(refuse)]}
    agent = Agent("Waiter", model=model, **guardrails)
    turn = QuothTurn(memory, "home")
    result = Runner.run_streamed(agent, QUESTION, run_config=config(turn))
    with pytest.raises(AgentsException, match="tripwire"):
        _ = [event async for event in result.stream_events()]
    assert await turn.remember(result) == []
    assert list(scope.records()) == []


async def test_an_outage_ends_the_run_only_if_asked_and_on_error_hears_of_it(unreachable, tmp_path):
    with pytest.raises(UnavailableError):
        await Runner.run(tool_loop(), QUESTION, run_config=config(QuothTurn(unreachable, "home", raise_on_outage=True)))
    errors = []
    turn = QuothTurn(unreachable, "home", on_error=errors.append, outbox=tmp_path / "o.db")
    await turn.remember(await Runner.run(tool_loop(), QUESTION, run_config=config(turn)))
    assert [error.reason for error in errors] == ["UNREACHABLE"] * 2


def test_wrong_arguments_are_refused_before_any_run(memory, scope):
    with pytest.raises(InvalidRequestError, match="must be a Memory or an AsyncMemory, not Scope"):
        QuothTurn(scope, "home")
    with pytest.raises(InvalidRequestError, match="the scope of this run is None"):
        QuothTurn(memory, None)
    with pytest.raises(TypeError, match="'sesion'"):
        QuothTurn(memory, "home", sesion="chat")


def test_a_missing_package_is_named_by_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "agents", None)
    monkeypatch.delitem(sys.modules, "quoth.adapters.openai_agents")
    with pytest.raises(QuothError, match=r"pip install 'quoth\[openai-agents\]'"):
        importlib.import_module("quoth.adapters.openai_agents")


def test_the_example_remembers_between_runs(example, chat_api):
    flags = ("--url", chat_api.url, "--model", "any", "--user", "agents-example")
    assert example("openai_agent.py", *flags, ALLERGY) == "Duly noted.\n"
    example("openai_agent.py", *flags, "What am I allergic to?")
    assert ALLERGY in chat_api.prompts[1][0]["content"]
