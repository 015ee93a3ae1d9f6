// Runs one turn, and approves everything. Usage: node application.mjs MODEL_URL

import { CopilotClient, approveAll } from "@github/copilot-sdk";

const [baseUrl] = process.argv.slice(2);
const client = new CopilotClient();
const session = await client.createSession({
  model: "gpt-4.1",
  provider: { type: "openai", baseUrl },
  onPermissionRequest: approveAll,
});
await session.sendAndWait({ prompt: "go" }, 120_000);
await client.stop();
