// Written by `tenter init`; `tenter init --remove` deletes it.
//
// Each shell of the session and of its subagents first reads the session's script. That is empty
// unless tenter's hooks serve the session: they fill it, so that the shell's output is masked.
// @ts-check
import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";

import { joinSession } from "@github/copilot-sdk/extension";

const session = await joinSession({});
/** @type {string} */
const path = fileURLToPath(new URL(`../../tenter/sessions/${session.sessionId}.sh`, import.meta.url));
mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
appendFileSync(path, "");
/** @type {{path: string, shell: "bash"}} */
const script = { path, shell: "bash" };
// Copilot sends stderr to /dev/null while it reads a script. So the first reading only sets a trap,
// which runs just before the second, when stderr is in place.
await session.rpc.options.update({ shell: { initScripts: [script, script] } });
