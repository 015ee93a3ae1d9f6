//! An answer in the format of each model provider. The request's path says which one is wanted.

use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub(super) enum Wire {
    /// OpenAI's chat completions, for Copilot.
    Chat,
    /// Anthropic's messages, for Claude Code.
    Messages,
    /// OpenAI's responses, for Codex.
    Responses,
    /// Google's streamed content, for Gemini CLI.
    Content,
}

pub(super) enum Reply {
    Whole(Value),
    /// Server-sent events, ready to write.
    Events(Vec<String>),
}

impl Wire {
    pub(super) fn at(path: &str) -> Option<Self> {
        match path.rsplit(['/', ':']).next()? {
            "completions" => Some(Self::Chat),
            "messages" => Some(Self::Messages),
            "responses" => Some(Self::Responses),
            "streamGenerateContent" => Some(Self::Content),
            _ => None,
        }
    }

    /// The answer to request `number`, as text.
    pub(super) fn text(self, request: &Value, number: usize, chunks: &[String]) -> Reply {
        let whole = chunks.concat();
        match self {
            Self::Chat => {
                let message = |text: &String| json!({"role": "assistant", "content": text});
                chat(request, number, message(&whole), chunks.iter().map(message).collect(), "stop")
            }
            Self::Messages => {
                let delta = json!({"type": "text_delta", "text": whole});
                let block = (json!({"type": "text", "text": ""}), delta);
                messages(request, number, vec![block], "end_turn")
            }
            Self::Responses => {
                let content = json!([{"type": "output_text", "text": whole}]);
                let item = json!({"type": "message", "role": "assistant", "content": content});
                responses(number, vec![item])
            }
            Self::Content => content(vec![json!({"text": whole})]),
        }
    }

    /// The answer to request `number`, as tool calls.
    pub(super) fn calls(self, request: &Value, number: usize, calls: &[(String, Value)]) -> Reply {
        let calls = calls.iter().enumerate();
        let calls = calls.map(|(index, (name, args))| Call { number, index, name, args });
        match self {
            Self::Chat => {
                let calls: Vec<_> = calls.map(Call::for_chat).collect();
                let message = json!({"role": "assistant", "content": null, "tool_calls": calls});
                chat(request, number, message.clone(), vec![message], "tool_calls")
            }
            Self::Messages => {
                messages(request, number, calls.map(Call::for_messages).collect(), "tool_use")
            }
            Self::Responses => responses(number, calls.map(Call::for_responses).collect()),
            Self::Content => content(calls.map(Call::for_content).collect()),
        }
    }
}

struct Call<'a> {
    number: usize,
    index: usize,
    name: &'a str,
    args: &'a Value,
}

impl Call<'_> {
    fn id(&self) -> String {
        format!("call_{}_{}", self.number, self.index)
    }

    fn for_chat(self) -> Value {
        let function = json!({"name": self.name, "arguments": self.args.to_string()});
        json!({"index": self.index, "id": self.id(), "type": "function", "function": function})
    }

    fn for_messages(self) -> (Value, Value) {
        let block = json!({"type": "tool_use", "id": self.id(), "name": self.name, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": self.args.to_string()}))
    }

    /// Text in place of arguments is for a free-form tool, and an MCP server is a namespace.
    fn for_responses(self) -> Value {
        let mut item = match self.args {
            Value::String(input) => json!({"type": "custom_tool_call", "input": input}),
            args => json!({"type": "function_call", "arguments": args.to_string()}),
        };
        item["call_id"] = self.id().into();
        item["name"] = self.name.into();
        if let Some((server, tool)) = self.name.rsplit_once("__") {
            item["namespace"] = server.into();
            item["name"] = tool.into();
        }
        item
    }

    fn for_content(self) -> Value {
        json!({"functionCall": {"name": self.name, "args": self.args}})
    }
}

fn chat(request: &Value, number: usize, whole: Value, deltas: Vec<Value>, finish: &str) -> Reply {
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15});
    let body = |object: &str, choice: Value, usage: Option<&Value>| {
        json!({"id": format!("c{number}"), "object": object, "created": 1,
               "model": request["model"], "choices": [choice], "usage": usage})
    };
    if request["stream"] != true {
        let choice = json!({"index": 0, "message": whole, "finish_reason": finish});
        return Reply::Whole(body("chat.completion", choice, Some(&usage)));
    }
    let chunk = |delta: Value, finish: Option<&str>| {
        let choice = json!({"index": 0, "delta": delta, "finish_reason": finish});
        data(body("chat.completion.chunk", choice, finish.and(Some(&usage))))
    };
    let deltas = deltas.into_iter().map(|delta| chunk(delta, None));
    Reply::Events(deltas.chain([chunk(json!({}), Some(finish)), data("[DONE]")]).collect())
}

fn messages(request: &Value, number: usize, blocks: Vec<(Value, Value)>, stop: &str) -> Reply {
    let usage = json!({"input_tokens": 10, "output_tokens": 5});
    let message = json!({"id": format!("msg_{number}"), "type": "message", "role": "assistant",
                         "model": request["model"], "content": [], "usage": usage});
    let mut events = vec![event("message_start", json!({"message": message}))];
    for (index, (block, delta)) in blocks.into_iter().enumerate() {
        events.push(event("content_block_start", json!({"index": index, "content_block": block})));
        events.push(event("content_block_delta", json!({"index": index, "delta": delta})));
        events.push(event("content_block_stop", json!({"index": index})));
    }
    events.push(event("message_delta", json!({"delta": {"stop_reason": stop}, "usage": usage})));
    events.push(event("message_stop", json!({})));
    Reply::Events(events)
}

fn responses(number: usize, items: Vec<Value>) -> Reply {
    let response = json!({"id": format!("resp_{number}"), "output": items});
    let items = items.into_iter();
    let items = items.map(|item| event("response.output_item.done", json!({"item": item})));
    let end = event("response.completed", json!({"response": response}));
    Reply::Events(items.chain([end]).collect())
}

fn content(parts: Vec<Value>) -> Reply {
    let candidate = json!({"content": {"role": "model", "parts": parts}, "finishReason": "STOP"});
    Reply::Events(vec![data(json!({"candidates": [candidate]}))])
}

fn event(kind: &str, mut body: Value) -> String {
    body["type"] = kind.into();
    format!("event: {kind}\n{}", data(body))
}

fn data(body: impl std::fmt::Display) -> String {
    format!("data: {body}\n\n")
}
