/**
 * The absolute path of tenter's binary, for an SDK to start in the runtime's place.
 *
 * It is `TENTER_BINARY`, else the one that came with this package, else the one on `PATH`.
 * @throws If there is none.
 */
export function binaryPath(): string;
