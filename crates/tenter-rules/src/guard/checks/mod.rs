//! The checks that rules name, for what patterns cannot express. Each returns the part that matched.

mod disks;
mod git;
mod hook_settings;
mod http;
mod own;
mod places;
mod processes;
mod queries;
mod sql;

pub(super) use disks::*;
pub(super) use git::*;
pub(super) use hook_settings::*;
pub(super) use http::*;
pub(super) use own::*;
pub(super) use places::*;
pub(super) use processes::*;
pub(super) use queries::*;
use tenter_shell::{ConcernKind, listed};

use crate::AnalyzedCall;
use crate::command_pattern::MatchLevel;

pub(super) fn unparsable(call: &AnalyzedCall<'_>) -> Option<String> {
    concern(call, ConcernKind::Unparsable)
}

pub(super) fn unknown_program(call: &AnalyzedCall<'_>) -> Option<String> {
    concern(call, ConcernKind::UnknownProgram)
}

pub(super) fn downloaded_code(call: &AnalyzedCall<'_>) -> Option<String> {
    concern(call, ConcernKind::DownloadedCode)
}

pub(super) fn unread_script(call: &AnalyzedCall<'_>) -> Option<String> {
    concern(call, ConcernKind::UnreadScript)
}

pub(super) fn fork_bomb(call: &AnalyzedCall<'_>) -> Option<String> {
    concern(call, ConcernKind::ForkBomb)
}

pub(super) fn environment_sent(call: &AnalyzedCall<'_>) -> Option<String> {
    const SENDERS: &str =
        "curl wget nc ncat netcat socat http https xh ssh mail sendmail telnet gh";
    let senders = call.commands.iter().filter(|command| listed(SENDERS, &command.program));
    let mut leaks = senders.filter(|command| {
        command.words.iter().chain(&command.input).any(|value| value.environment)
    });
    leaks.next().map(|command| command.source.clone())
}

/// Removal of whatever an unfiltered listing of containers or images gives.
pub(super) fn containers_removed(call: &AnalyzedCall<'_>) -> Option<String> {
    let all = || call.commands.iter().zip(&call.parsed_args);
    let has =
        |pattern: &str| all().any(|(command, args)| args.fit(command, pattern) == MatchLevel::Yes);
    let mut removals = all().filter(|(command, args)| {
        command.arguments().iter().any(|word| !word.is_known())
            && args.fit(command, "docker|podman * rm|rmi") == MatchLevel::Yes
    });
    let (removal, _) = removals.next()?;
    (has("docker|podman * ps|ls|images")
        && !has("docker|podman --filter|-f ?*=*")
        && !has("docker|podman compose ps")
        && !has("grep"))
    .then(|| removal.source.clone())
}

fn concern(call: &AnalyzedCall<'_>, kind: ConcernKind) -> Option<String> {
    call.concerns.iter().find(|concern| concern.kind == kind).map(|concern| concern.source.clone())
}
