//! The options of a session.

use std::fmt;
use std::path::Path;

use serde_json::{Map, Value, json};

use super::PermissionRequest;
use super::permission::Handler;

/// How to open a session, or what to change in an open one.
#[derive(Clone, Default)]
pub struct SessionOptions {
    pub(super) params: Map<String, Value>,
    pub(super) on_permission: Option<Handler>,
}

impl SessionOptions {
    /// The defaults: this process's working directory, and the user's Copilot login unless
    /// `COPILOT_PROVIDER_BASE_URL` and `COPILOT_MODEL` name an endpoint and a model.
    pub fn new() -> Self {
        Self::default()
    }

    /// The model, by name.
    pub fn model(self, name: impl Into<String>) -> Self {
        self.option("model", name.into())
    }

    /// A model server of your own in place of GitHub's. It needs a [`model`](Self::model).
    pub fn endpoint(self, endpoint: Endpoint) -> Self {
        self.option("provider", endpoint.provider)
    }

    /// The folder that the agent works in. It also chooses the project's policy.
    pub fn working_directory(self, folder: impl AsRef<Path>) -> Self {
        self.option("workingDirectory", folder.as_ref().to_string_lossy())
    }

    /// Further folders with file hooks, which the agent gets no access to.
    ///
    /// They apply even with the two switches off. A relative path is resolved once, against the
    /// working directory in force. An empty list clears them.
    pub fn hook_directories<P: AsRef<Path>>(self, folders: impl IntoIterator<Item = P>) -> Self {
        let folders =
            folders.into_iter().map(|folder| folder.as_ref().to_string_lossy().into_owned());
        self.option("hookDirectories", folders.collect::<Value>())
    }

    /// Whether the repository's own file hooks run. It never affects closures or explicit folders.
    pub fn enable_file_hooks(self, enabled: bool) -> Self {
        self.option("enableFileHooks", enabled)
    }

    /// Whether the runtime looks for configuration in the working directory.
    pub fn enable_config_discovery(self, enabled: bool) -> Self {
        self.option("enableConfigDiscovery", enabled)
    }

    /// Any other option, by its name on the wire (`streaming`, `mcpServers`).
    pub fn option(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.params.insert(name.into(), value.into());
        self
    }

    /// Decides on calls that a hook answered with `ask`, and on those for which the runtime wants
    /// approval because no hook decided. `true` approves the one call.
    ///
    /// With no handler, or one that panics, such calls are refused.
    pub fn on_permission<F>(
        mut self,
        handler: impl Fn(PermissionRequest) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = bool> + Send + 'static,
    {
        self.on_permission = Some(Handler::new(handler));
        self
    }
}

// The values may hold keys.
impl fmt::Debug for SessionOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("SessionOptions").field(&Vec::from_iter(self.params.keys())).finish()
    }
}

/// A model server of your own.
#[derive(Clone)]
pub struct Endpoint {
    provider: Value,
}

impl Endpoint {
    /// A server with OpenAI's API, such as `http://localhost:11434/v1`.
    pub fn openai(base_url: impl Into<String>) -> Self {
        Self::of_type("openai", base_url.into())
    }

    /// A server with Anthropic's API.
    pub fn anthropic(base_url: impl Into<String>) -> Self {
        Self::of_type("anthropic", base_url.into())
    }

    /// An Azure OpenAI resource.
    pub fn azure(base_url: impl Into<String>) -> Self {
        Self::of_type("azure", base_url.into())
    }

    /// The key that the server wants.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.provider["apiKey"] = key.into().into();
        self
    }

    fn of_type(kind: &str, base_url: String) -> Self {
        Self { provider: json!({"type": kind, "baseUrl": base_url}) }
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Endpoint")
            .field("type", &self.provider["type"])
            .finish_non_exhaustive()
    }
}
