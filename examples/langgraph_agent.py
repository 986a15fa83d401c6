"""One turn of a LangGraph agent that remembers earlier runs.

pip install ".[server,langgraph]" langchain-openai
python examples/langgraph_agent.py --url http://127.0.0.1:8080/v1 --model NAME "I'm allergic to walnuts."
python examples/langgraph_agent.py --url http://127.0.0.1:8080/v1 --model NAME "What can't I eat?"
"""

import argparse
import os
from dataclasses import dataclass

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from quoth import Memory
from quoth.adapters.langgraph import QuothMiddleware


@dataclass
class Context:
    """What each run is told about its caller. The user's name chooses the scope."""

    user: str


parser = argparse.ArgumentParser(description="One turn of a LangGraph agent that remembers.")
parser.add_argument("message")
parser.add_argument("--url", required=True, help="an OpenAI-compatible endpoint, with any key in OPENAI_API_KEY")
parser.add_argument("--model", required=True)
parser.add_argument("--user", default="me")
parser.add_argument("--data", default="~/.quoth")
options = parser.parse_args()

with Memory.open(options.data, prefer_running=True) as memory:
    model = ChatOpenAI(model=options.model, base_url=options.url, api_key=os.environ.get("OPENAI_API_KEY", "none"))
    agent = create_agent(
        model,
        middleware=[QuothMiddleware(memory, scope=lambda runtime: runtime.context.user)],
        context_schema=Context,
    )

    question = {"role": "user", "content": options.message}
    state = agent.invoke({"messages": [question]}, context=Context(user=options.user))
    print(state["messages"][-1].text)
