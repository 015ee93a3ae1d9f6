//! The commands that VS Code's tasks run.

use std::path::Path;

use serde_json::Value;
use tenter_hooks::Action;

use super::settings::read_jsonc;
use crate::shell_masking::quote_text;
use crate::tools::{Actions, Args, NATIVE_SHELL};

const TASKS_FILE: &str = ".vscode/tasks.json";

/// The key under which a task replaces its own fields on this system.
const SYSTEM: &str = if cfg!(windows) {
    "windows"
} else if cfg!(target_os = "macos") {
    "osx"
} else {
    "linux"
};

pub(super) fn create_and_run(args: Args) -> Actions {
    let (task, folder) = (&args.0["task"], args.optional("workspaceFolder")?.unwrap_or("."));
    Ok(vec![command_of(task, folder).ok_or("the task has no `command`")?])
}

/// The task with this label or `TYPE: LABEL`, and those that it depends on.
pub(super) fn run(args: Args) -> Actions {
    let (id, folder) = (args.text("id")?, args.optional("workspaceFolder")?.unwrap_or("."));
    let file = read_jsonc(&Path::new(folder).join(TASKS_FILE)).map_err(|it| it.to_string())?;
    let mut tasks: Vec<_> = file["tasks"].as_array().into_iter().flatten().collect();
    let mut labels = vec![id, id.split_once(": ").map_or(id, |(_, label)| label)];
    let mut actions = Vec::new();
    while let Some(label) = labels.pop() {
        // VS Code finds these by itself, in package.json.
        if let Some(script) = label.strip_prefix("npm: ") {
            actions.extend(command_of(&serde_json::json!({"script": script}), folder));
        }
        // Each task is taken once, so a cycle ends.
        for task in tasks.extract_if(.., |task| task["label"] == label) {
            actions.extend(command_of(task, folder));
            labels.extend(Args(task).all(&["dependsOn"]).unwrap_or_default());
        }
    }
    Ok(actions)
}

fn command_of(task: &Value, folder: &str) -> Option<Action> {
    let field = |key| task[SYSTEM].get(key).unwrap_or(&task[key]);
    let script = || Some(format!("npm run {}", quote_text(task["script"].as_str()?)));
    let mut command = word(field("command")).map(str::to_owned).or_else(script)?;
    // A shell task has an argument quoted only if it holds a space.
    for argument in field("args").as_array().into_iter().flatten().filter_map(word) {
        let is_quoted = argument.contains(' ') || task["type"] == "process";
        command.push(' ');
        command += &if is_quoted { quote_text(argument) } else { argument.to_owned() };
    }
    let resolve = |text: &str| {
        let text = text.replace("${workspaceFolder}", folder).replace("${userHome}", "${HOME}");
        text.replace("${env:", "${")
    };
    let cwd = Path::new(folder).join(resolve(field("options")["cwd"].as_str().unwrap_or_default()));
    Some(Action::Run { command: resolve(&command), shell: NATIVE_SHELL, cwd: Some(cwd) })
}

/// A word is a text, or an object that also says how to quote it.
fn word(value: &Value) -> Option<&str> {
    value.as_str().or(value["value"].as_str())
}
