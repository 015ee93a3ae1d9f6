//! What can go wrong between an application and the runtime.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use tenter_wire::{RpcError, code};

/// Why a call to Copilot failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Neither `TENTER_RUNTIME` nor `PATH` leads to a runtime.
    #[error(
        "no Copilot runtime was found: install it with `npm install -g @github/copilot`, \
         or set TENTER_RUNTIME to its path"
    )]
    RuntimeMissing,

    /// The program named as the runtime is tenter.
    #[error("the runtime is tenter itself: set TENTER_RUNTIME to the real `copilot`")]
    RuntimeIsTenter,

    /// The runtime's program could not be started.
    #[error("cannot start the Copilot runtime {}: {cause}", program.display())]
    #[non_exhaustive]
    Start {
        /// The program.
        program: PathBuf,
        /// Why not.
        cause: io::Error,
    },

    /// The relay could not listen for applications.
    #[error("cannot listen on {address}: {cause}")]
    #[non_exhaustive]
    Listen {
        /// The host and port.
        address: String,
        /// Why not.
        cause: io::Error,
    },

    /// The other side ended, or sent something that is not the protocol.
    #[error("{0}")]
    Disconnected(String),

    /// The runtime or the relay answered a call with an error.
    #[error("{message}")]
    #[non_exhaustive]
    Rpc {
        /// The JSON-RPC error code.
        code: i64,
        /// What it said.
        message: String,
    },

    /// A hook blocked the prompt, for this reason. The session stays usable.
    #[error("the prompt was blocked: {0}")]
    Blocked(String),

    /// The turn failed with this message. The session stays usable.
    #[error("the turn failed: {0}")]
    Turn(String),

    /// The turn was aborted, by the application or by a hook.
    #[error("the turn was aborted")]
    Aborted,

    /// The turn outran its deadline, and was aborted.
    #[error("the turn did not finish within {0:?}")]
    Timeout(Duration),
}

impl Error {
    pub(crate) fn from_reply(RpcError { code, message }: RpcError) -> Self {
        match code {
            code::DISCONNECTED => Self::Disconnected(message),
            code => Self::Rpc { code, message },
        }
    }
}
