//! Uses of disk tools that leave every disk as it is.

use tenter_shell::{Value, listed};

use super::places::{files_of, is_scratch};
use crate::AnalyzedCall;
use crate::guard::family;
use crate::resolve::below;

/// Programs that work on a file as they do on a device.
const IMAGE_TOOLS: &str = "mkfs mke2fs mkswap mkdosfs mkntfs newfs newfs_apfs newfs_hfs fdisk sfdisk cfdisk gdisk \
    sgdisk parted wipefs cryptsetup badblocks";
/// Each command's files are sought among those of the whole call, so a longer line is not exempt.
const MAX_EXEMPT_COMMANDS: usize = 256;
const PARTED_REPORTS: &str = "print unit free all devices list s B kB MB GB TB KiB MiB GiB TiB % -s --script -m \
    --machine -j --json";

pub(in crate::guard) fn leaves_disks_alone(call: &AnalyzedCall<'_>, index: usize) -> bool {
    let command = &call.commands[index];
    let program = family(&command.program);
    // A script that builds an image has its path in a variable.
    let is_unresolved = command.via.is_some() && !command.arguments().iter().all(Value::is_known);
    (is_unresolved && !command.arguments().iter().any(|word| word.text().starts_with("/dev/")))
        || only_reports(program, command.arguments())
        || (listed(IMAGE_TOOLS, program) && takes_image(call, index))
}

/// These programs do all that they are told, so a line is harmless only if every word just prints.
fn only_reports(program: &str, arguments: &[Value]) -> bool {
    let reports = match program {
        "sgdisk" => "-p --print -v --verify",
        "sfdisk" => "-d -J --json -F --list-free -V --verify",
        "parted" => PARTED_REPORTS,
        _ => return matches!(arguments, [only] if only.text() == "-V"),
    };
    let is_report = |word: &Value| listed(reports, word.text());
    // The one other word is the device. Without a command, `parted` takes them from its input.
    arguments.iter().filter(|word| !is_report(word)).count() <= 1
        && arguments.iter().all(|word| is_report(word) || !word.text().starts_with('-'))
        && arguments.iter().any(|word| match program {
            "parted" => word.text() == "print",
            _ => is_report(word),
        })
}

fn takes_image(call: &AnalyzedCall<'_>, index: usize) -> bool {
    // `UUID=…` and `LABEL=…` name a device too.
    let is_plain = |word: &Value| {
        word.is_known() && !["UUID=", "LABEL="].iter().any(|tag| word.text().contains(tag))
    };
    let is_known = call.commands[index].arguments().iter().all(is_plain);
    let is_image = |path: &str| [".img", ".raw", ".iso"].iter().any(|kind| path.ends_with(kind));
    call.commands.len() <= MAX_EXEMPT_COMMANDS
        && !files_of(call, index)
            .any(|file| file.spellings().any(|path| below(path, "/dev").is_some()))
        && files_of(call, index)
            .any(|file| is_image(&file.written) || (is_known && is_scratch(file, call)))
}
