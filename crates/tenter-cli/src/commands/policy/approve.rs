//! `tenter approve`

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use tenter_audit::{duration_text, printable};
use tenter_home::Home;
use tenter_policy::{APPROVAL_LASTS, Approvals, AskedCall};

use super::{count, say, started_by};

/// How many characters of a call the list shows.
const SUMMARY_LENGTH: usize = 100;

#[derive(Args)]
#[command(after_help = "Exits with 1 if no call has this id, you decline, or an agent runs this.")]
pub(crate) struct Approve {
    /// The id in the refusal [default: list the calls that wait]
    id: Option<String>,
    /// Show the call, and approve nothing
    #[arg(long, requires = "id")]
    dry_run: bool,
    /// Take back the approval, or drop the call from the list
    #[arg(long, requires = "id", conflicts_with = "dry_run")]
    revoke: bool,
}

impl Approve {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let home = Home::discover()?;
        let approvals = Approvals::in_data(home.data());
        let calls = approvals.list().context("cannot read the calls that wait")?;
        let Some(id) = self.id.as_deref().map(str::trim) else { return list(&calls) };
        let Some(call) = calls.iter().find(|call| call.id.eq_ignore_ascii_case(id)) else {
            return not_waiting(id);
        };
        if self.revoke {
            return match approvals.revoke(call)? {
                true => answer(&format!("Revoked {id}."), ExitCode::SUCCESS),
                false => not_waiting(id),
            };
        }
        if !self.dry_run
            && let Some(host) = started_by::agent(call, home.data())
        {
            let line = format!(
                "Not approved: this command comes from a session of {}, and an agent cannot \
                 approve. The user can run it in a terminal of their own.",
                host.title
            );
            return answer(&line, ExitCode::FAILURE);
        }
        show(call)?;
        if self.dry_run {
            return Ok(ExitCode::SUCCESS);
        }
        if io::stdin().is_terminal() && !confirm()? {
            return answer("Not approved.", ExitCode::FAILURE);
        }
        if !approvals.approve(call).context("cannot record the approval")? {
            return not_waiting(id);
        }
        let minutes = APPROVAL_LASTS.as_secs() / 60;
        let next = "Tell the agent to repeat it.";
        let line =
            format!("Approved: this call may run once in the next {minutes} minutes. {next}");
        answer(&line, ExitCode::SUCCESS)
    }
}

fn answer(line: &str, status: ExitCode) -> anyhow::Result<ExitCode> {
    say(line)?;
    Ok(status)
}

fn not_waiting(id: &str) -> anyhow::Result<ExitCode> {
    let line = format!(
        "No call waits with the id `{}`. It may have run, expired or been denied since. \
         `tenter approve` lists those that wait.",
        printable(id)
    );
    answer(&line, ExitCode::FAILURE)
}

fn list(calls: &[AskedCall]) -> anyhow::Result<ExitCode> {
    if calls.is_empty() {
        return answer("No call waits for approval.", ExitCode::SUCCESS);
    }
    for call in calls {
        let state = if call.approved_at.is_some() { "approved" } else { "waits" };
        let place = printable(&call.project.to_string_lossy());
        say(format_args!("{}  {state}, made {} in {place}", call.id, age(call)))?;
        say(format_args!("          {}", summary(call)))?;
    }
    answer("\n`tenter approve ID` shows a call in full, and lets it run once.", ExitCode::SUCCESS)
}

fn summary(call: &AskedCall) -> String {
    let values = call.args.iter().map(|(_, value)| value);
    let words = [&call.tool].into_iter().chain(values).flat_map(|it| it.chars().chain([' ']));
    let start: String = words.take(SUMMARY_LENGTH + 1).collect();
    let more = if start.chars().count() > SUMMARY_LENGTH { "…" } else { "" };
    format!("{}{more}", printable(start.trim_end()))
}

fn age(call: &AskedCall) -> String {
    let seconds = jiff::Timestamp::now().as_second().unsigned_abs().saturating_sub(call.asked_at);
    format!("{} ago", duration_text(seconds.max(1) * 1000))
}

/// Every line of the agent's text stands behind a bar, so that none passes for a line of tenter's.
fn show(call: &AskedCall) -> io::Result<()> {
    let quote = |text: &str| text.split('\n').try_for_each(|line| say(format_args!("  | {line}")));
    let field = |name: &str, value: &str| say(format_args!("{name:9}{}", printable(value)));
    field("Project:", &call.project.to_string_lossy())?;
    field("Folder:", &call.cwd.to_string_lossy())?;
    field("Session:", &format!("{} ({}), {}", call.session_id, call.host, age(call)))?;
    say("Why it needs approval:")?;
    quote(&call.reason)?;
    field("Tool:", &call.tool)?;
    for (name, value) in &call.args {
        say(format_args!("Argument `{}`:", printable(name)))?;
        quote(value)?;
    }
    if call.masked_secrets > 0 {
        say(format_args!("Markers stand for {}.", count(call.masked_secrets, "secret")))?;
    }
    Ok(())
}

fn confirm() -> io::Result<bool> {
    let mut stdout = io::stdout();
    write!(stdout, "Let this call run once? [y/N] ")?;
    stdout.flush()?;
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Ok(matches!(line.trim().to_lowercase().as_str(), "y" | "yes"))
}
