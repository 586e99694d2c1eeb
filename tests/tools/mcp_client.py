"""Lists and calls tools with the official client, in each of its modes, and prints what it got as JSON lines."""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent


async def ask(client: Client) -> None:
    async with client:
        tools = await client.list_tools()
        result = await client.call_tool("audit", {"component": "cart"})
        texts = [part.text for part in result.content if isinstance(part, TextContent)]
        print(json.dumps({"version": client.protocol_version, "tools": len(tools.tools), "said": texts}))


async def main(url: str, token: str, program: str, *arguments: str) -> None:
    command = StdioServerParameters(command=program, args=list(arguments), env=dict(os.environ))
    async with httpx2.AsyncClient(headers={"authorization": f"Bearer {token}"}, trust_env=False) as http:
        for mode in ["legacy", "auto", "2026-07-28"]:
            await ask(Client(stdio_client(command), mode=mode))
            await ask(Client(streamable_http_client(url, http_client=http), mode=mode))


asyncio.run(main(*sys.argv[1:]))
