"""Memory for the coding agents Claude Code and Codex, each of which is called a host here.

`quoth connect` adds hooks to a host's settings. The host then runs `quoth hook` at each event of a session, to add
memory at its start and before each prompt, and to store each turn from its transcript.

A hook is a new process every time, so it has to start quickly. The modules that it loads must not import gRPC, Typer,
asyncio, dataclasses or protobuf at their top, which also rules out most of the SDK.
"""
