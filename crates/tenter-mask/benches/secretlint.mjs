// Times secretlint on the chunks in a JSON file, without its start-up or any I/O.
// Arguments: the package folders of its core and of its rules, then the file. Prints seconds.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

/** @param {string} modules @param {string} name */
const load = (modules, name) =>
  import(pathToFileURL(createRequire(join(modules, "x.js")).resolve(name)).href);

const [coreModules, presetModules, file] = process.argv.slice(2);
const preset = "@secretlint/secretlint-rule-preset-recommend";
const { lintSource } = await load(coreModules, "@secretlint/core");
const { creator } = await load(presetModules, preset);
const options = { config: { rules: [{ id: preset, rule: creator }] } };
/** @param {string} content */
const lint = (content) =>
  lintSource({ source: { content, filePath: "a.txt", ext: ".txt", contentType: "text" }, options });
/** @type {string[]} */
const chunks = JSON.parse(readFileSync(file, "utf8"));

const probe = await lint(`ghp_${"a1B2".repeat(9)}`);
if (probe.messages.length === 0) throw new Error("secretlint's rules did not run");

let best = Infinity;
for (let round = 0; round < 3; round++) {
  const start = performance.now();
  for (const content of chunks) {
    await lint(content);
  }
  best = Math.min(best, performance.now() - start);
}
console.log(best / 1000);
