//! Which runtimes the relay can vouch for.

use serde_json::Value;

/// The version of `@github/copilot` that tenter is tested against.
pub const TESTED_VERSION: &str = "1.0.102";

const PROTOCOL_VERSION: u64 = 3;

/// Reads the reply to a handshake. Under another protocol, hooks might not be asked at all.
pub(crate) fn check_version(handshake: &Value) -> Result<(), String> {
    let protocol = &handshake["protocolVersion"];
    if protocol != PROTOCOL_VERSION {
        return Err(format!(
            "the Copilot runtime speaks protocol version {protocol}, and tenter supports only \
             version {PROTOCOL_VERSION}; install @github/copilot@{TESTED_VERSION}"
        ));
    }
    if let Some(version) = handshake["version"].as_str().filter(|found| *found != TESTED_VERSION) {
        tracing::warn!(
            "Copilot runtime {version} is untested: tenter was tested with {TESTED_VERSION}"
        );
    }
    Ok(())
}
