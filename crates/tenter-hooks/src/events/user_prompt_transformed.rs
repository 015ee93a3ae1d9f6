//! `userPromptTransformed`: change the text that the runtime has made of a prompt.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Event, Origin, event_wiring, explain_markers};
use crate::Redact;

/// The runtime has added its own text and the hooks' context to a prompt, and has not yet stored it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct UserPromptTransformed {
    /// The session, the time and the working directory.
    #[serde(flatten)]
    pub origin: Origin,
    /// The prompt, as `userPromptSubmitted` left it.
    #[serde(default)]
    pub prompt: String,
    /// What the model will read, as the hook before left it.
    pub transformed_prompt: String,
    /// Fields that this version does not know.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

/// What a hook may do with a transformed prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct UserPromptTransformedReply {
    /// What the model reads instead, in this turn and in later ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modified_transformed_prompt: Option<String>,
    /// Fields that this version does not know. They go to the runtime as they are.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl UserPromptTransformedReply {
    /// A reply that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Has the model read `prompt` in place of the transformed one.
    pub fn prompt(mut self, prompt: impl Into<String>) -> Self {
        self.modified_transformed_prompt = Some(prompt.into());
        self
    }
}

impl Event for UserPromptTransformed {
    type Reply = UserPromptTransformedReply;

    const INPUT_REACHES_MODEL: bool = true;

    event_wiring!(UserPromptTransformed, user_prompt_transformed);

    fn absorb(&mut self, all: &mut Self::Reply, reply: Self::Reply) {
        if let Some(prompt) = reply.modified_transformed_prompt {
            self.transformed_prompt.clone_from(&prompt);
            all.modified_transformed_prompt = Some(prompt);
        }
        all.extra.extend(reply.extra);
    }

    /// This hook cannot block the turn.
    fn refusal(why: String) -> Self::Reply {
        Self::Reply::new().prompt(format!("The user's prompt is withheld: {why} Tell the user."))
    }

    fn mask(&mut self, all: &mut Self::Reply, redactor: &dyn Redact) -> usize {
        let secrets = redactor.redact_in_place(&mut self.transformed_prompt);
        if secrets > 0 {
            all.modified_transformed_prompt = Some(self.transformed_prompt.clone());
            explain_markers(&mut all.modified_transformed_prompt, redactor);
        }
        secrets
    }
}
