"""Importing this points the SDK at tenter, and makes a hook that raises say no."""

import os

from copilot import CopilotClient

from ._binary import use_tenter
from ._hooks import catch_hook_errors

use_tenter(os.environ)
catch_hook_errors(CopilotClient)
