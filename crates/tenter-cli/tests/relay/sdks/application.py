"""Runs one turn, and approves everything. Usage: python application.py MODEL_URL"""

import asyncio
import sys

from copilot import CopilotClient, PermissionHandler


async def main(base_url: str) -> None:
    async with CopilotClient() as client:
        session = await client.create_session(
            model="gpt-4.1",
            provider={"type": "openai", "base_url": base_url},
            on_permission_request=PermissionHandler.approve_all,
        )
        await session.send_and_wait("go", timeout=120)


asyncio.run(main(sys.argv[1]))
