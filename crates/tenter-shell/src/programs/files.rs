//! Programs that read, change, copy or remove the files in their arguments.

use super::{Followed, Invocation};
use crate::Effect::{self, ChangeMode, Delete, List, Mention, Move, Overwrite, Read, Use, Write};
use crate::value::listed;
use crate::walk::{Printed, Walker};
use crate::{Arguments, Limit, OptionTable, Value};

/// What a program does to its operands. Lists are separated by spaces.
struct Tool {
    programs: &'static str,
    effect: Effect,

    /// The first operand is a pattern or a script, unless one of these options gives it.
    script: Option<&'static str>,
    /// Options that extend the effect to what is under a folder. `*` if it always does.
    recursive: &'static str,
    /// Options with which the operands are edited.
    edits: &'static str,
    /// Options whose value is a file that is read.
    reads: &'static str,
    /// Options whose value is a file that is replaced.
    writes: &'static str,
    /// A second operand is where the output goes.
    second_is_output: bool,
}

const READER: Tool = Tool {
    programs: "",
    effect: Read,
    script: None,
    recursive: "",
    edits: "",
    reads: "",
    writes: "",
    second_is_output: false,
};

#[rustfmt::skip]
const TOOLS: &[Tool] = &[
    Tool { programs: "cat tac nl less more bat batcat strings od hexdump hd rev paste comm cmp column fold fmt expand pr zcat bzcat xzcat zless view", ..READER },
    Tool { programs: "head tail", ..READER },
    Tool { programs: "cut join", ..READER },
    Tool { programs: "uniq", second_is_output: true, ..READER },
    Tool { programs: "xxd split ddrescue", second_is_output: true, ..READER },
    Tool { programs: "cc gcc g++ c++ clang clang++ rustc pandoc", effect: Mention, writes: "-o --output", ..READER },
    Tool { programs: "sort shuf iconv base64 base32", writes: "-o --output", ..READER },
    Tool { programs: "diff colordiff sdiff", recursive: "-r --recursive", ..READER },
    Tool { programs: "grep egrep fgrep zgrep ggrep", script: Some("-e --regexp -f --file"), recursive: "-r -R --recursive", reads: "-f --file", ..READER },
    Tool { programs: "rg ag ack", script: Some("-e --regexp -f --file --files"), recursive: "*", reads: "-f --file", ..READER },
    Tool { programs: "sed gsed", script: Some("-e --expression -f --file"), edits: "-i -I --in-place", reads: "-f --file", ..READER },
    Tool { programs: "awk gawk mawk nawk", script: Some("-f -e"), edits: "-i", reads: "-f", ..READER },
    Tool { programs: "jq yq gojq", script: Some("-f --from-file"), edits: "-i --inplace --in-place", reads: "-f --from-file", ..READER },
    Tool { programs: "wc md5sum sha1sum sha256sum sha512sum shasum cksum", effect: Use, ..READER },
    Tool { programs: "file", effect: Use, reads: "-f", ..READER },
    Tool { programs: "ls dir tree stat du df exa eza lsd lsattr getfacl namei", effect: List, ..READER },
    Tool { programs: "rm grm srm trash trash-put rimraf", effect: Delete, recursive: "-r -R --recursive", ..READER },
    Tool { programs: "unlink rmdir", effect: Delete, ..READER },
    Tool { programs: "shred wipe", effect: Delete, recursive: "-r", ..READER },
    Tool { programs: "truncate fallocate", effect: Overwrite, ..READER },
    Tool { programs: "tee sponge", effect: Overwrite, edits: "-a --append", ..READER },
    Tool { programs: "touch mkdir mkfifo mknod", effect: Write, ..READER },
    Tool { programs: "vi vim nvim nano emacs ed ex sudoedit dos2unix unix2dos", effect: Write, ..READER },
    Tool { programs: "patch", effect: Write, reads: "-i --input", writes: "-o --output", ..READER },
    Tool { programs: "sd", effect: Write, script: Some(""), ..READER },
    Tool { programs: "chown chgrp", effect: ChangeMode, script: Some("--reference"), recursive: "-R --recursive", ..READER },
    // A mode such as `-x` looks like an option, so the mode is taken for a file like the others.
    Tool { programs: "chmod chattr chflags setfacl", effect: ChangeMode, recursive: "-R --recursive", ..READER },
    Tool { programs: "ssh-add direnv", effect: Use, ..READER },
    Tool { programs: "ssh-keygen ssh-copy-id", effect: Use, ..READER },
];

/// The subcommands of `openssl` that print no private key that they are given.
const SECRETLESS_OPENSSL: &str = "x509 req genrsa genpkey verify s_client s_server dgst";

impl Walker<'_> {
    pub(super) fn file_tool(&mut self, call: &Invocation<'_>) -> Followed {
        if listed("patch gpatch apply_patch applypatch", call.program) {
            self.apply_patch(call, call.arguments)?;
        }
        match call.program {
            "cp" | "gcp" | "mv" | "gmv" | "install" | "ln" | "link" | "ditto" => self.copy(call)?,
            "openssl"
                if call
                    .arguments
                    .first()
                    .is_some_and(|verb| listed(SECRETLESS_OPENSSL, verb.text())) =>
            {
                return self
                    .use_tool(call, &Tool { effect: Use, writes: "-out -keyout", ..READER })
                    .map(Some);
            }
            "dd" | "gdd" | "dcfldd" | "dc3dd" => return self.dd(call).map(Some),
            program => {
                let tool = TOOLS.iter().find(|tool| listed(tool.programs, program));
                return tool.map(|tool| self.use_tool(call, tool)).transpose();
            }
        }
        Ok(Some(Value::default()))
    }

    fn use_tool(&mut self, call: &Invocation<'_>, tool: &Tool) -> Printed {
        let parsed = Arguments::parse(call.arguments, OptionTable::of(call.program));
        // BSD's `sed -i ''` has an empty suffix before the script.
        let mut files: Vec<_> = parsed.operands.clone();
        if parsed.has(tool.edits) && files.first().is_some_and(|first| first.text().is_empty()) {
            files.remove(0);
        }
        let has_script =
            tool.script.is_some_and(|options| !parsed.has(options)) && !files.is_empty();
        let script = has_script.then(|| files.remove(0));
        for script in script.iter().chain(parsed.values("-e --expression")) {
            if call.program.ends_with("sed") {
                self.sed_script(call, script)?;
            } else {
                self.inline_code(call, call.program, script)?;
            }
        }
        if tool.second_is_output && files.len() >= 2 {
            self.touch(call, Overwrite, [&files.remove(1)], false)?;
        }
        let recursive =
            tool.recursive == "*" || parsed.has(tool.recursive) || call.program == "rimraf";
        if recursive && tool.effect == Read && files.is_empty() && call.input.is_none() {
            files.push(".".into());
        }
        let effect = if parsed.has(tool.edits) { Write } else { tool.effect };
        self.touch(call, effect, &files, recursive)?;
        self.touch(call, Read, parsed.values(tool.reads), false)?;
        self.touch(call, Overwrite, parsed.values(tool.writes), false)?;
        let lists =
            parsed.options().filter(|(name, _)| name.ends_with("-from") || name.ends_with("-file"));
        self.touch(call, Read, lists.filter_map(|(_, file)| file), false)?;
        self.tool_output(call, &files, effect)
    }

    fn tool_output(&mut self, call: &Invocation<'_>, files: &[Value], effect: Effect) -> Printed {
        let piped = call.input.cloned().unwrap_or_else(Value::unknown);
        match call.program {
            "tee" | "sponge" => {
                files
                    .iter()
                    .try_for_each(|file| self.store(file, piped.clone(), effect == Write))?;
                Ok(piped)
            }
            "mkdir" => {
                files.iter().for_each(|folder| self.note_folder(folder));
                self.succeed();
                Ok(Value::default())
            }
            "mkfifo" => files
                .iter()
                .try_for_each(|pipe| self.store(pipe, Value::unknown(), false))
                .map(|()| Value::default()),
            "cat" if files.is_empty() => Ok(piped),
            // Some of a list of files is judged as some files of the same folders.
            "grep" | "head" | "tail" | "sort" | "uniq" if files.is_empty() && piped.glob => {
                Ok(piped.derive(&piped.text().replace("/**/*\n", "/**/\0\n")))
            }
            "ls" if !files.is_empty()
                && files
                    .iter()
                    .all(|file| file.glob || (file.is_known() && !self.is_folder(file))) =>
            {
                Ok(Value::join(files, "\n"))
            }
            program => {
                let contents: Vec<_> =
                    files.iter().map(|file| self.content(file, call.input)).collect();
                match program {
                    "cat" => self.concatenate(&contents),
                    _ => Ok(Value::unknown_from(contents.iter().chain(call.input))),
                }
            }
        }
    }

    fn copy(&mut self, call: &Invocation<'_>) -> Result<(), Limit> {
        let readings = Arguments::readings(call.arguments, OptionTable::of(call.program), false);
        self.each_reading(&readings, |walker, parsed| {
            walker.copy_files(call, parsed).map(|()| Value::default())
        })
        .map(drop)
    }

    fn copy_files(&mut self, call: &Invocation<'_>, parsed: &Arguments) -> Result<(), Limit> {
        if call.program == "install" && parsed.has("-d --directory") {
            return self.touch(call, Write, &parsed.operands, false);
        }
        let here = ".".into();
        let (sources, destination) =
            match (parsed.value("-t --target-directory"), parsed.operands.as_slice()) {
                (Some(folder), sources) => (sources, folder),
                (None, only @ [_]) if call.program == "ln" => (only, &here),
                (None, [sources @ .., last]) => (sources, last),
                (None, []) => return Ok(()),
            };
        let moves = call.program.ends_with("mv");
        let links = call.program == "ln" && parsed.has("-s --symbolic");
        let recursive =
            moves || call.program == "ditto" || parsed.has("-r -R -a --recursive --archive");
        let replaces_folder =
            parsed.has("-T --no-target-directory") || (links && parsed.has("-n -h"));
        let into_folder = !replaces_folder
            && (sources.len() > 1
                || parsed.has("-t --target-directory")
                || self.is_folder(destination));
        for source in sources {
            let target =
                if into_folder { inside(destination, source) } else { destination.clone() };
            let is_tree = recursive && (source.glob || self.is_folder(source));
            self.touch(
                call,
                if moves {
                    Move
                } else if links {
                    List
                } else {
                    Read
                },
                [source],
                recursive,
            )?;
            self.touch(
                call,
                if parsed.has("-n --no-clobber") { Write } else { Overwrite },
                [&target],
                is_tree,
            )?;
            self.note_copy(&target, source);
            if links {
                self.note_link(&target, source);
            } else if listed("ln link", call.program) {
                self.note_hard_link(&target, source);
            }
            if !links && let Some(content) = self.known_content(source, call.input) {
                self.store(&target, content, false)?;
            }
        }
        Ok(())
    }

    fn dd(&mut self, call: &Invocation<'_>) -> Printed {
        for argument in call.arguments {
            match argument.text().split_once('=') {
                Some(("if", file)) => self.touch(call, Read, [&argument.derive(file)], false)?,
                Some(("of", file)) => {
                    self.touch(call, Overwrite, [&argument.derive(file)], false)?
                }
                _ => {}
            }
        }
        Ok(Value::unknown_from(call.input))
    }
}

/// Where `source` lands when it is copied into `folder`.
pub(super) fn inside(folder: &Value, source: &Value) -> Value {
    let name = source.text().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    // A pattern matches the sources, not what the folder holds now.
    let name = if source.glob { name.replace(['*', '?'], "\0") } else { name.to_owned() };
    folder.derive(&format!("{}/{name}", folder.text().trim_end_matches('/')))
}
