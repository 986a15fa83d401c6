"""One turn of an OpenAI Agents SDK agent that remembers earlier runs.

pip install ".[server,openai-agents]"
python examples/openai_agent.py --url http://127.0.0.1:8080/v1 --model NAME "I'm allergic to walnuts."
python examples/openai_agent.py --url http://127.0.0.1:8080/v1 --model NAME "What can't I eat?"
"""

import argparse
import asyncio
import os

from agents import Agent, OpenAIChatCompletionsModel, RunConfig, Runner
from openai import AsyncOpenAI

from quoth import AsyncMemory
from quoth.adapters.openai_agents import QuothTurn


async def main(options: argparse.Namespace) -> None:
    """Answer one message with what the user's scope recalls, and store the turn."""
    async with (
        AsyncOpenAI(base_url=options.url, api_key=os.environ.get("OPENAI_API_KEY", "none")) as client,
        AsyncMemory.open(options.data, prefer_running=True) as memory,
    ):
        model = OpenAIChatCompletionsModel(options.model, client)
        agent = Agent("Assistant", instructions="Be brief.", model=model)
        turn = QuothTurn(memory, scope=options.user)

        # Tracing is off, since a trace would take what was recalled to OpenAI.
        config = RunConfig(call_model_input_filter=turn.recall, tracing_disabled=True)
        result = await Runner.run(agent, options.message, run_config=config)
        await turn.remember(result)
        print(result.final_output)


parser = argparse.ArgumentParser(description="One turn of an OpenAI Agents SDK agent that remembers.")
parser.add_argument("message")
parser.add_argument("--url", required=True, help="an OpenAI-compatible endpoint, with any key in OPENAI_API_KEY")
parser.add_argument("--model", required=True)
parser.add_argument("--user", default="me")
parser.add_argument("--data", default="~/.quoth")
asyncio.run(main(parser.parse_args()))
