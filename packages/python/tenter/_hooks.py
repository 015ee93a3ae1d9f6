"""The SDK turns a callback's exception into no reply. This reports it."""

import functools
import inspect
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

_HOOKS = (
    "on_session_start",
    "on_user_prompt_submitted",
    "on_user_prompt_transformed",
    "on_pre_tool_use",
    "on_pre_mcp_tool_call",
    "on_post_tool_use",
    "on_post_tool_use_failure",
    "on_error_occurred",
    "on_agent_stop",
    "on_session_end",
)

_FAILED = "A hook of the application failed."

_Method = Callable[..., Awaitable[Any]]


def catch_hook_errors(client: type) -> None:
    for name in ("create_session", "resume_session"):
        setattr(client, name, _with_catch(getattr(client, name)))


def _with_catch(open_session: _Method) -> _Method:
    @functools.wraps(open_session)
    async def wrapper(*args: Any, **options: Any) -> Any:
        if hooks := options.get("hooks"):
            wrapped = {name: functools.partial(_call, hooks, name) for name in _HOOKS}
            options["hooks"] = {**hooks, **wrapped}
        return await open_session(*args, **options)

    return wrapper


async def _call(hooks: Mapping[str, Any], name: str, *args: Any) -> Any:
    callback = hooks.get(name)
    if not callback:
        return {"hookAbsent": True} if name == "on_pre_tool_use" else None
    try:
        reply = callback(*args)
        return await reply if inspect.isawaitable(reply) else reply
    except Exception as error:
        logging.getLogger("tenter").exception("The %s hook failed", name)
        cause = f"{type(error).__name__}: {error}"
        # To block a stop is to make the agent go on.
        return {"hookFailed": cause} if name == "on_agent_stop" else _failure(cause)


def _failure(cause: str) -> dict[str, Any]:
    """tenter reads the first field. The others make a bare runtime refuse too."""
    return {
        "hookFailed": cause,
        "decision": "block",
        "reason": _FAILED,
        "modifiedTransformedPrompt": _FAILED,
        "permissionDecision": "deny",
        "permissionDecisionReason": _FAILED,
        "modifiedResult": {"textResultForLlm": _FAILED, "resultType": "failure"},
    }
