#!/usr/bin/env node
// The `tenter` command that npm installs. Hooks and SDK applications run the binary without it.

const { spawn } = require("node:child_process");

const { PLATFORM_PACKAGE, packaged } = require("./binary.cjs");

/** @type {NodeJS.Signals[]} */
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/**
 * Exits 2, as tenter does when it cannot do its job.
 * @param {string} cause
 * @returns {never}
 */
function fail(cause) {
  console.error(`tenter: ${cause}`);
  process.exit(2);
}

const binary =
  packaged() ??
  fail(
    `the package ${PLATFORM_PACKAGE}, which holds the binary, is not installed. Install tenter again with ` +
      "optional dependencies. If there is no such package for this system, build tenter with Cargo.",
  );
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
for (const signal of SIGNALS) process.on(signal, () => child.kill(signal));
child.on("error", (error) => fail(`cannot run ${binary}: ${error.message}`));
child.on("exit", (code, signal) => {
  process.exitCode = code ?? 2;
  if (!signal) return;
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
