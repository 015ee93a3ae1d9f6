//! Which errors are retried, and what the user is told of the rest.

use tenter_hooks::{ErrorContext, ErrorOccurred, ErrorOccurredReply, Hook, HookError};

/// Retries recoverable model errors, and shows a brief notice for every other error.
///
/// HTTP 401, 403 and 404 are never retried, although the runtime calls them recoverable.
///
/// ```
/// # use {tenter_hooks::Hooks, tenter_policy::Recovery};
/// let hooks = Hooks::new().with(Recovery::retries(2));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Recovery {
    retries: u32,
    notify: bool,
}

impl Recovery {
    /// Retries at most this often in a turn, after growing pauses.
    pub fn retries(retries: u32) -> Self {
        Self { retries, notify: true }
    }

    /// Whether an error that is not retried gives a notice. By default it does.
    pub fn notify(self, notify: bool) -> Self {
        Self { notify, ..self }
    }
}

impl Hook for Recovery {
    fn name(&self) -> &str {
        "recovery"
    }

    fn error_occurred(&self, error: &ErrorOccurred) -> Result<ErrorOccurredReply, HookError> {
        Ok(if self.retries > 0 && may_pass(error) {
            ErrorOccurredReply::retry(self.retries)
        } else if self.notify {
            ErrorOccurredReply::new().notify(notice(error))
        } else {
            ErrorOccurredReply::new()
        })
    }
}

fn may_pass(error: &ErrorOccurred) -> bool {
    error.error_context == ErrorContext::ModelCall
        && error.recoverable
        && !matches!(error.status_code, Some(401 | 403 | 404))
}

/// The notice leaves out the error's own text, which another hook may have suppressed.
fn notice(error: &ErrorOccurred) -> String {
    match (&error.error_context, error.status_code, &error.tool_name) {
        (ErrorContext::ModelCall, Some(status), _) => {
            let advice = match status {
                401 => " Sign in again, or check the API key.",
                403 => " Check that this account may use the model.",
                404 => " Check the model's name and address.",
                429 => " The provider limits the rate of requests; try again later.",
                _ => "",
            };
            format!("The model call failed with HTTP {status}.{advice}")
        }
        (ErrorContext::ModelCall, None, _) => "The model call failed.".to_owned(),
        (ErrorContext::ToolExecution, _, Some(tool)) => format!("The tool `{tool}` failed."),
        (ErrorContext::ToolExecution, _, None) => "A tool failed.".to_owned(),
        (ErrorContext::UserInput, ..) => "The input could not be used.".to_owned(),
        _ => "The agent's runtime reported an error.".to_owned(),
    }
}
