//! Programs that apply a patch, when the line itself holds the patch.

use super::Invocation;
use crate::Effect::{self, Delete, Write};
use crate::walk::Walker;
use crate::{Arguments, Limit, Value, join_path};

/// The lines that name a file without a prefix: git's own, and those of `apply_patch`.
const HEADERS: [(&str, Effect); 7] = [
    ("rename from ", Delete),
    ("rename to ", Write),
    ("copy to ", Write),
    ("*** Add File: ", Write),
    ("*** Update File: ", Write),
    ("*** Move to: ", Write),
    ("*** Delete File: ", Delete),
];

impl Walker<'_> {
    /// Notes the files that `patch`, `git apply`, `git am` or `apply_patch` changes.
    pub(super) fn apply_patch(
        &mut self,
        call: &Invocation<'_>,
        arguments: &[Value],
    ) -> Result<(), Limit> {
        let parsed = Arguments::parse(arguments, "-p --strip -d --directory -i --input");
        if parsed.has("--dry-run --check --stat --numstat --cached") && !parsed.has("--apply") {
            return Ok(());
        }
        let files = parsed.operands.iter().chain(parsed.value("-i --input"));
        let saved: Vec<_> = files.filter_map(|file| self.known_content(file, None)).collect();
        let strip = parsed.value("-p --strip").and_then(|count| count.text().parse().ok());
        let folder = parsed.value("-d --directory").map_or(".", Value::text);
        for patch in saved.iter().chain(call.input).chain(&parsed.operands) {
            self.budget.bytes(patch.text().len())?;
            for (effect, file) in patched_files(patch.text(), strip) {
                self.touch(call, effect, [&join_path(folder, file).as_str().into()], false)?;
            }
        }
        Ok(())
    }
}

/// `strip` is how many folders to take off a diff's paths. Without it, `a/` and `b/` are.
fn patched_files(patch: &str, strip: Option<usize>) -> Vec<(Effect, &str)> {
    let (mut files, mut previous) = (Vec::new(), "");
    for line in patch.lines() {
        if let (Some(old), Some(new)) = (previous.strip_prefix("--- "), line.strip_prefix("+++ ")) {
            let effect = if new.starts_with("/dev/null") { Delete } else { Write };
            let paths = [old, new].into_iter().filter_map(|header| diff_path(header, strip));
            files.extend(paths.map(|path| (effect, path)));
        }
        files.extend(
            HEADERS
                .iter()
                .find_map(|&(start, effect)| Some((effect, line.strip_prefix(start)?.trim()))),
        );
        previous = line;
    }
    files
}

fn diff_path(header: &str, strip: Option<usize>) -> Option<&str> {
    let path = header.split('\t').next()?.trim_matches([' ', '"']);
    let count = strip.unwrap_or(usize::from(path.starts_with("a/") || path.starts_with("b/")));
    path.splitn(count.saturating_add(1), '/').nth(count).filter(|_| path != "/dev/null")
}
