//! Where the libraries' warnings go.

use std::io;

use tracing::Level;

/// Stdout may carry a protocol, and stderr may be closed, which must not end the program.
pub(crate) fn to_stderr() {
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .log_internal_errors(false)
        .with_max_level(Level::WARN)
        .without_time()
        .with_target(false)
        .init();
}
