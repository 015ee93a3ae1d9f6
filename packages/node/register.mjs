// `import "tenter/register";` The SDK has one build for `import` and another for `require`.

import { CopilotClient } from "@github/copilot-sdk";

import { useTenter } from "./binary.cjs";
import { catchHookErrors } from "./hooks.cjs";

useTenter(process.env);
catchHookErrors(CopilotClient);
