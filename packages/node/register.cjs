// `require("tenter/register");` The SDK has one build for `import` and another for `require`.

const { CopilotClient } = require("@github/copilot-sdk");

const { useTenter } = require("./binary.cjs");
const { catchHookErrors } = require("./hooks.cjs");

useTenter(process.env);
catchHookErrors(CopilotClient);
