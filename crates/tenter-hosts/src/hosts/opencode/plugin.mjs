// Written by `tenter init`; `tenter init --remove` deletes it.
//
// OpenCode has no command hooks, so this plugin runs the commands in ../tenter.json and applies
// their replies. It decides nothing. When a command fails, the hook throws, which stops the call.
// OpenCode skips a plugin that throws as it loads, so nothing is read or started until a hook runs.
// @ts-check
import { exec } from "node:child_process";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";

/**
 * @typedef {{session_id: string, agent_id?: string, parent_agent_id?: string, agent_type?: string}} Origin
 * @typedef {{decision?: "block", reason?: string, warning?: string, context?: string, prompt?: string,
 *   args?: object, result?: {output: string}, texts?: string[]}} Reply
 * @typedef {Parameters<NonNullable<import("@opencode-ai/plugin").Hooks["chat.message"]>>[1]} Message
 * @typedef {Message["parts"][number]} Part
 * @typedef {{output?: string, content?: {type: string, text?: string, resource?: {text?: string}}[],
 *   structuredContent?: unknown}} Result
 */

const MAX_REPLY_BYTES = 16 << 20;

/**
 * Runs the command of one event.
 * @param {string} event @param {object} payload @param {string} cwd @returns {Promise<Reply>}
 */
async function run(event, payload, cwd) {
  const settings = await readFile(new URL("../tenter.json", import.meta.url), "utf8");
  const [{ command, timeout }] = JSON.parse(settings.trim()).hooks[event];
  const shell = process.platform === "win32" ? "powershell.exe" : "/bin/sh";
  const options = { cwd, shell, timeout: timeout * 1000, maxBuffer: MAX_REPLY_BYTES };
  /** @type {string} */
  const reply = await new Promise((resolve, reject) => {
    const child = exec(command, { ...options, killSignal: "SIGKILL" }, (error, stdout, stderr) => {
      if (error) reject(new Error(stderr.trim() || "it was stopped, or took too long"));
      else resolve(stdout);
    });
    // A command that ends before it has read its input is judged by its exit status.
    child.stdin?.on("error", () => {}).end(JSON.stringify(payload));
  });
  return JSON.parse(reply || "{}");
}

/**
 * Changes a result in place. That of an MCP tool is a list of parts.
 * @param {Result} result @param {Reply["result"]} replacement @param {string[]} notes
 */
function changeResult(result, replacement, notes) {
  if (!result.content) {
    Object.assign(result, replacement);
    result.output = [result.output, ...notes].join("\n\n");
    return;
  }
  if (replacement) {
    const media = result.content.filter((part) => !part.text && !part.resource?.text);
    result.content = [{ type: "text", text: replacement.output }, ...media];
    delete result.structuredContent;
  }
  result.content.push(...notes.map((text) => ({ type: "text", text })));
}

/** @type {import("@opencode-ai/plugin").Plugin} */
export const Tenter = async ({ client, directory }) => {
  /** Each session's origin, once its start has been reported. @type {Map<string, Promise<Origin>>} */
  const sessions = new Map();
  /** Context that waits for a session's next prompt or a call's result. @type {Map<string, string>} */
  const contexts = new Map();
  /** The calls that tenter let through, and that have not ended. @type {Set<string>} */
  const running = new Set();
  /** The masked text of each failed call, by the id of its part. @type {Map<string, string>} */
  const failures = new Map();
  /** The last prompt of each root session whose turn has not failed or ended. @type {Map<string, Message>} */
  const turns = new Map();
  /** OpenCode waits for no event handler, so they queue here. @type {Promise<unknown>} */
  let queue = Promise.resolve();
  let isDisposed = false;

  /** @param {string} message */
  const warn = (message) =>
    void client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});

  /** A command that fails counts as a block. @param {string} event @param {object} payload */
  async function ask(event, payload) {
    /** @type {Reply} */
    const reply = await run(event, { cwd: directory, ...payload }, directory).catch((error) => ({
      decision: "block",
      reason: `tenter did not run: ${error.message}`,
    }));
    if (reply.warning) warn(reply.warning);
    return reply;
  }

  /** Throws at a block. @param {string} event @param {object} payload */
  async function gate(event, payload) {
    const reply = await ask(event, payload);
    if (reply.decision) throw new Error(reply.reason);
    return reply;
  }

  /** @param {string} id @returns {Promise<Origin>} */
  async function start(id) {
    const { data } = await client.session.get({ path: { id } });
    if (data?.parentID) {
      const parent = await originOf(data.parentID);
      return { session_id: id, agent_id: id, parent_agent_id: parent.parent_agent_id ?? data.parentID };
    }
    const earlier = await client.session.messages({ path: { id }, query: { limit: 1 } });
    const source = earlier.data?.length ? "resume" : "new";
    const { context } = await ask("session.created", { session_id: id, source });
    if (context) contexts.set(id, context);
    return { session_id: id };
  }

  /** @param {string} id */
  function originOf(id) {
    const origin = sessions.get(id) ?? start(id);
    sessions.set(id, origin);
    origin.catch(() => sessions.delete(id));
    return origin;
  }

  /** @param {string} id @param {Reply} reply */
  function takeContexts(id, reply) {
    const texts = [contexts.get(id), reply.context].flatMap((text) => text || []);
    contexts.delete(id);
    return texts;
  }

  /** @param {string} id @param {string[]} texts */
  async function mask(id, texts) {
    if (texts.length === 0) return texts;
    return (await gate("mask", { ...(await originOf(id)), texts })).texts ?? texts;
  }

  /** @param {string} event @param {string} id @param {object} payload */
  function report(event, id, payload) {
    queue = queue.then(async () => ask(event, { ...(await originOf(id)), ...payload })).catch(() => {});
  }

  /** @param {Part} part */
  function reportIfFailed(part) {
    if (part.type !== "tool" || part.state.status !== "error" || !running.delete(part.callID)) return;
    const { input, error } = part.state;
    contexts.delete(part.callID);
    report("tool.error", part.sessionID, { tool_name: part.tool, tool_input: input, error });
  }

  /** Sends the agent back to work if tenter says so. @param {Message} turn */
  async function endTurn({ message: { sessionID: id, agent, model }, parts }) {
    const stop_hook_active = parts.every((part) => part.type === "text" && part.synthetic);
    const payload = { session_id: id, cwd: directory, stop_hook_active };
    const { decision, reason = "" } = await run("session.idle", payload, directory);
    if (!decision || isDisposed || turns.has(id)) return;
    /** @type {{type: "text", text: string, synthetic: true}} */
    const part = { type: "text", text: reason, synthetic: true };
    await client.session.promptAsync({ path: { id }, body: { agent, model, parts: [part] } });
  }

  /** @type {import("@opencode-ai/plugin").Hooks} */
  const hooks = {
    async "chat.message"({ sessionID }, { message, parts }) {
      const origin = await originOf(sessionID);
      if (origin.agent_id) origin.agent_type = message.agent;
      const texts = parts.filter((part) => part.type === "text");
      const typed = texts.filter((part) => !part.synthetic);
      const prompt = typed.map((part) => part.text).join("\n\n");
      const reply = typed.length ? await ask("chat.message", { ...origin, prompt }) : {};
      if (reply.decision) {
        warn(reply.reason ?? "");
        throw new Error(reply.reason);
      }
      const changed = reply.prompt;
      if (changed !== undefined) typed.forEach((part, index) => (part.text = index ? "" : changed));

      // These hold the files that a prompt mentions, and a command's task for a subagent.
      const added = texts.filter((part) => part.synthetic);
      const tasks = parts.filter((part) => part.type === "subtask");
      const masked = await mask(sessionID, [...added.map((it) => it.text), ...tasks.map((it) => it.prompt)]);
      added.forEach((part, index) => (part.text = masked[index]));
      tasks.forEach((part, index) => (part.prompt = masked[added.length + index]));

      const [text, last] = [takeContexts(sessionID, reply).join("\n\n"), parts.at(-1)];
      if (text && last) {
        // Parts are stored in the order of their ids.
        parts.push({ id: `${last.id}t`, sessionID, messageID: message.id, type: "text", text, synthetic: true });
      }
      if (!origin.agent_id) turns.set(sessionID, { message, parts });
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const call = { ...(await originOf(sessionID)), tool_name: tool, tool_input: args };
      const reply = await gate("tool.execute.before", call);
      if (reply.args) {
        // OpenCode runs the tool with this very object.
        for (const key of Object.keys(args)) delete args[key];
        Object.assign(args, reply.args);
      }
      if (reply.context) contexts.set(callID, reply.context);
      running.add(callID);
    },

    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      // A command's subagent that fails has no result.
      if (!result) return;
      running.delete(callID);
      const call = { ...(await originOf(sessionID)), tool_name: tool, tool_input: args };
      const reply = await gate("tool.execute.after", { ...call, tool_response: result });
      changeResult(result, reply.result, takeContexts(callID, reply));
    },

    // No other hook can change what the model reads of a tool that failed.
    async "experimental.chat.messages.transform"(_, { messages }) {
      const parts = messages.flatMap((message) => message.parts);
      parts.forEach(reportIfFailed);
      await queue;
      for (const part of parts) {
        if (part.type !== "tool" || part.state.status !== "error") continue;
        // Of a call that was interrupted, the model reads the output so far.
        const { metadata } = part.state;
        const isOutput = metadata?.interrupted === true && typeof metadata.output === "string";
        const text = isOutput ? String(metadata.output) : part.state.error;
        const masked = failures.get(part.id) ?? (await mask(part.sessionID, [text]))[0];
        failures.set(part.id, masked);
        part.state.error = masked;
        if (isOutput) metadata.output = masked;
      }
    },

    // tenter writes a script for each session that it serves, which masks the shell's output.
    async "shell.env"({ sessionID }, { env }) {
      if (!sessionID) return;
      await originOf(sessionID);
      const folder = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode/tenter");
      if (!existsSync(join(folder, `sessions/${sessionID}.sh`))) return;
      Object.assign(env, { BASH_ENV: join(folder, "startup.sh"), ZDOTDIR: folder, TENTER_SESSION: sessionID });
    },

    async event({ event: { type, properties } }) {
      if (type === "message.part.updated") reportIfFailed(properties.part);
      if (type === "session.error" && properties.sessionID) {
        const { sessionID, error } = properties;
        turns.delete(sessionID);
        if (error?.name === "APIError" || error?.name === "ProviderAuthError") {
          report("session.error", sessionID, { error: error.data.message });
        }
      }
      if (type === "session.idle") {
        const turn = turns.get(properties.sessionID);
        turns.delete(properties.sessionID);
        // A failure here must not keep the agent going.
        if (turn) await queue.then(() => endTurn(turn)).catch(() => {});
      }
    },

    async dispose() {
      isDisposed = true;
      for (const [id, origin] of sessions) {
        if (!(await origin).agent_id) report("dispose", id, { reason: "exit" });
      }
      await queue;
    },
  };

  // The user and the project may both have this plugin. The later one, which is the project's,
  // takes the hooks from the other, so that each call is judged once.
  /** @type {Record<symbol, Record<string, unknown> | undefined>} */
  const shared = Object(client);
  const earlier = shared[Symbol.for("tenter")] ?? {};
  for (const name of Object.keys(earlier)) delete earlier[name];
  shared[Symbol.for("tenter")] = Object(hooks);
  return hooks;
};
