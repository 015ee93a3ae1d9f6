// The SDK turns a callback's exception into no reply, which means no objection. This reports it.

/** @typedef {import("@github/copilot-sdk").SessionHooks} SessionHooks */

const HOOKS = /** @type {const} */ ([
  "onSessionStart",
  "onUserPromptSubmitted",
  "onUserPromptTransformed",
  "onPreToolUse",
  "onPreMcpToolCall",
  "onPostToolUse",
  "onPostToolUseFailure",
  "onErrorOccurred",
  "onAgentStop",
  "onSessionEnd",
]);

const FAILED = "A hook of the application failed.";

/** @param {{ prototype: Pick<import("@github/copilot-sdk").CopilotClient, "createSession" | "resumeSession"> }} client */
function catchHookErrors({ prototype }) {
  const { createSession, resumeSession } = prototype;
  prototype.createSession = function (config) {
    return createSession.call(this, withCatch(config));
  };
  prototype.resumeSession = function (sessionId, config) {
    return resumeSession.call(this, sessionId, withCatch(config));
  };
}

/**
 * @template {{ hooks?: SessionHooks }} Config
 * @param {Config} config
 * @returns {Config}
 */
function withCatch(config) {
  const hooks = config?.hooks;
  if (!hooks) return config;
  const wrapped = HOOKS.map((name) => [name, (/** @type {unknown[]} */ ...args) => call(hooks, name, args)]);
  return { ...config, hooks: { ...hooks, ...Object.fromEntries(wrapped) } };
}

/**
 * @param {SessionHooks} hooks
 * @param {(typeof HOOKS)[number]} name
 * @param {unknown[]} args
 * @returns {Promise<unknown>}
 */
async function call(hooks, name, args) {
  const callback = hooks[name];
  if (!callback) return name === "onPreToolUse" ? { hookAbsent: true } : undefined;
  try {
    return await Reflect.apply(callback, hooks, args);
  } catch (error) {
    console.error(`The ${name} hook failed:`, error);
    const cause = error instanceof Error ? `${error.name}: ${error.message}` : "it threw";
    // To block a stop is to make the agent go on.
    return name === "onAgentStop" ? { hookFailed: cause } : failure(cause);
  }
}

/**
 * tenter reads the first field. The others make a bare runtime refuse too.
 * @param {string} cause
 */
function failure(cause) {
  return {
    hookFailed: cause,
    decision: "block",
    reason: FAILED,
    modifiedTransformedPrompt: FAILED,
    permissionDecision: "deny",
    permissionDecisionReason: FAILED,
    modifiedResult: { textResultForLlm: FAILED, resultType: "failure" },
  };
}

module.exports = { catchHookErrors };
