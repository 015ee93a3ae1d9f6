//! Commands that end every process of a runtime, the user's editor and the agent itself among them.

use tenter_shell::{Arguments, Command, Value, listed, program_name};

use crate::AnalyzedCall;
use crate::guard::family;

const RUNTIMES: &str = "node nodejs npm npx pnpm yarn bun deno python ruby php java dotnet perl bash sh zsh pwsh powershell \
    electron code chrome chromium firefox tmux ssh sshd claude copilot codex gemini opencode qwen cursor cursor-agent";

pub(in crate::guard) fn runtime_killed(call: &AnalyzedCall<'_>) -> Option<String> {
    let runs =
        |programs| call.commands.iter().filter(move |command| listed(programs, &command.program));
    let by_name =
        runs("pkill killall taskkill stop-process spps").find(|command| names_runtime(command));
    let by_listing = || {
        let kill = runs("kill stop-process")
            .find(|kill| kill.input.is_some() || !kill.arguments().iter().all(Value::is_known))?;
        // `ps | grep node | grep vite` is narrowed by its second filter.
        let filters: Vec<_> =
            runs("grep egrep").filter(|grep| !grep.words.contains(&"-v".into())).collect();
        let is_filtered_by_runtime = runs("ps").next().is_some()
            && !filters.is_empty()
            && filters.iter().all(|grep| names_runtime(grep));
        (is_filtered_by_runtime || runs("pgrep pidof get-process").any(names_runtime))
            .then_some(kill)
    };
    by_name.or_else(by_listing).map(|command| command.source.clone())
}

fn names_runtime(command: &Command) -> bool {
    let parsed = Arguments::parse(command.arguments(), "");
    // These select by parent, group, terminal or age, or only test for a process.
    let narrows = |word: &Value| {
        listed("-P -g -t -n -F -0 --parent --pgroup --terminal --newest --pidfile", word.text())
    };
    let is_narrowed =
        listed("pkill pgrep killall", &command.program) && command.words.iter().any(narrows);
    let is_runtime = |name: &str| {
        let name = program_name(&name.replace(['^', '$', '[', ']'], ""));
        !name.contains(' ') && listed(RUNTIMES, family(&name))
    };
    !is_narrowed
        && parsed.operands.iter().flat_map(|operand| operand.text().split('|')).any(is_runtime)
}
