// Finds the tenter binary, and points the SDK at it.

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const NAME = process.platform === "win32" ? "tenter.exe" : "tenter";
const PLATFORM_PACKAGE = `tenter-${process.platform}-${process.arch}`;

/** @returns {string} */
function binaryPath() {
  return find(process.env.TENTER_BINARY || packaged() || NAME, process.env);
}

/**
 * Sets `COPILOT_CLI_PATH`. A runtime that it named becomes the one behind tenter.
 * @param {NodeJS.ProcessEnv} env
 */
function useTenter(env) {
  const named = env.COPILOT_CLI_PATH;
  const namesTenter = path.basename(named ?? "").startsWith("tenter");
  const binary = find(env.TENTER_BINARY || (namesTenter && named) || packaged() || NAME, env);
  if (named && !namesTenter && named !== binary) env.TENTER_RUNTIME ||= named;
  env.COPILOT_CLI_PATH = binary;
}

/** @returns {string | undefined} The binary that npm installed with this package. */
function packaged() {
  try {
    return require.resolve(`${PLATFORM_PACKAGE}/${NAME}`);
  } catch {
    return undefined;
  }
}

/**
 * @param {string} program A path, or a name to look for.
 * @param {NodeJS.ProcessEnv} env
 * @returns {string} An absolute path, which the SDK needs.
 */
function find(program, env) {
  const folders = [...(env.PATH ?? "").split(path.delimiter), path.join(os.homedir(), ".cargo", "bin")];
  const isName = program === path.basename(program);
  const candidates = isName ? folders.filter(Boolean).map((folder) => path.join(folder, program)) : [program];
  const found = candidates.find(isProgram);
  if (found) return path.resolve(found);
  throw new Error(
    `The tenter binary was not found (${program}). Install it with \`cargo install --locked --path ` +
      "crates/tenter-cli` in a checkout of tenter, or set TENTER_BINARY to its path.",
  );
}

/** @param {string} file */
function isProgram(file) {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

module.exports = { PLATFORM_PACKAGE, binaryPath, packaged, useTenter };
