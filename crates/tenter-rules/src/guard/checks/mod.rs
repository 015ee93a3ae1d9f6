//! The checks that rules name, for what patterns cannot express. Each returns the part that matched.

mod own;

pub(super) use own::*;
use tenter_shell::ConcernKind;

use crate::Call;

pub(super) fn unparsable(call: &Call<'_>) -> Option<String> {
    concern(call, ConcernKind::Unparsable)
}

pub(super) fn unknown_program(call: &Call<'_>) -> Option<String> {
    concern(call, ConcernKind::UnknownProgram)
}

pub(super) fn downloaded_code(call: &Call<'_>) -> Option<String> {
    concern(call, ConcernKind::DownloadedCode)
}

pub(super) fn fork_bomb(call: &Call<'_>) -> Option<String> {
    concern(call, ConcernKind::ForkBomb)
}

fn concern(call: &Call<'_>, kind: ConcernKind) -> Option<String> {
    call.concerns.iter().find(|concern| concern.kind == kind).map(|concern| concern.source.clone())
}
