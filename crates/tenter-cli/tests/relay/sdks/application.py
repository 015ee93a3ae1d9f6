"""Runs one turn, and approves everything. The hooks that are named raise.

Usage: python application.py MODEL_URL [HOOK...]
"""

import asyncio
import re
import sys
from typing import Any

from copilot import CopilotClient, PermissionHandler, SessionEvent
from copilot.session_events import SessionWarningData


def fail(*_: object) -> None:
    raise TypeError("the callback broke")


def print_warning(event: SessionEvent) -> None:
    if isinstance(event.data, SessionWarningData):
        print(event.data.message)


async def main(base_url: str, *failing: str) -> None:
    hooks: Any = {"on" + re.sub("(?=[A-Z])", "_", x).lower(): fail for x in failing}
    async with CopilotClient() as client:
        session = await client.create_session(
            model="gpt-4.1",
            provider={"type": "openai", "base_url": base_url},
            on_permission_request=PermissionHandler.approve_all,
            hooks=hooks,
        )
        session.on(print_warning)
        await session.send_and_wait("go", timeout=120)


asyncio.run(main(*sys.argv[1:]))
