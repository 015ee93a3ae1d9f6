const { binaryPath } = require("./binary.cjs");

module.exports = { binaryPath };
