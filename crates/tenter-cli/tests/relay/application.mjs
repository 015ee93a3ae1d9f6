// Runs one session for each name, all at once, and prints what came of them as JSON.
// Usage: node application.mjs stdio|tcp|carrier MODEL_URL NAME...

import {
  CopilotClient,
  CopilotRequestHandler,
  RuntimeConnection,
  approveAll,
  defineTool,
} from "@github/copilot-sdk";

const [transport, baseUrl, ...names] = process.argv.slice(2);
const report = { sessions: {}, events: [], requestsCarried: 0 };

class Carrier extends CopilotRequestHandler {
  sendRequest(request, context) {
    report.requestsCarried += 1;
    return super.sendRequest(request, context);
  }
}

const shout = defineTool("shout", {
  description: "Says a text loudly.",
  parameters: { type: "object", properties: { text: { type: "string" } } },
  handler: ({ text }) => text.toUpperCase(),
});

const client = new CopilotClient({
  connection: transport === "tcp" ? RuntimeConnection.forTcp() : RuntimeConnection.forStdio(),
  requestHandler: transport === "carrier" ? new Carrier() : undefined,
});

async function converse(name) {
  const outcome = (report.sessions[name] = {});
  const session = await client.createSession({
    model: "gpt-4.1",
    provider: { type: "openai", baseUrl },
    tools: [shout],
    onPermissionRequest: approveAll,
    hooks: {
      onPreToolUse: ({ toolArgs }) =>
        toolArgs.command?.includes("denied-by-application") ? { permissionDecision: "deny" } : undefined,
      onSessionEnd: ({ reason, finalMessage }) => void Object.assign(outcome, { end: reason, finalMessage }),
    },
  });
  session.on((event) => report.events.push(event));
  const answer = await session.sendAndWait({ prompt: `I am ${name}` }, 120_000);
  outcome.answer = answer.data.content;
  await session.disconnect();
}

await client.start();
await Promise.all(names.map(converse));
const errors = await client.stop();
if (errors.length > 0) throw new AggregateError(errors);
console.log(JSON.stringify(report));
