// Runs one turn, and approves everything. The hooks that are named throw.
// Usage: node application.mjs MODEL_URL [HOOK...]

import { CopilotClient, approveAll } from "@github/copilot-sdk";

const [baseUrl, ...failing] = process.argv.slice(2);
const fail = async () => {
  throw new TypeError("the callback broke");
};
const client = new CopilotClient();
const session = await client.createSession({
  model: "gpt-4.1",
  provider: { type: "openai", baseUrl },
  onPermissionRequest: approveAll,
  hooks: Object.fromEntries(failing.map((hook) => [`on${hook}`, fail])),
});
session.on("session.warning", ({ data }) => console.log(data.message));
await session.sendAndWait({ prompt: "go" }, 120_000);
await client.stop();
