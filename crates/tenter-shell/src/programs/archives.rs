//! Programs that pack and unpack files.

use super::{Followed, Invocation};
use crate::Effect::{Delete, Move, Overwrite, Read, Write};
use crate::walk::{Printed, Walker};
use crate::{Arguments, Limit, OptionTable, Value};

/// The first word of `tar cfz FILE` is options without a dash, whose values follow in order.
fn with_dashes(arguments: &[Value], table: OptionTable<'_>) -> Vec<Value> {
    let Some((letters, mut rest)) = arguments
        .split_first()
        .filter(|(first, _)| !first.text().starts_with('-') && first.text().len() < 64)
    else {
        return arguments.to_vec();
    };
    let mut words = Vec::new();
    for option in letters.text().chars().map(|letter| format!("-{letter}")) {
        words.push(option.as_str().into());
        if table.takes_value(&option) {
            words.extend(rest.split_off_first().cloned());
        }
    }
    [&words, rest].concat()
}

impl Walker<'_> {
    pub(super) fn archiver(&mut self, call: &Invocation<'_>) -> Followed {
        match call.program {
            "tar" | "gtar" | "bsdtar" => return self.subshell(|walker| walker.tar(call)).map(Some),
            "zip" | "7z" | "7za" => self.zip(call)?,
            "unzip" => {
                let parsed = Arguments::parse(call.arguments, "-d -x -P");
                self.touch(call, Read, parsed.operands.first(), false)?;
                self.touch(call, Write, parsed.value("-d"), true)?;
            }
            "gzip" | "gunzip" | "bzip2" | "bunzip2" | "xz" | "unxz" => {
                let parsed = Arguments::parse(call.arguments, "-S -T");
                let keeps = parsed.has("-c --stdout -k --keep -l --list -t --test");
                self.touch(
                    call,
                    if keeps { Read } else { Move },
                    &parsed.operands,
                    parsed.has("-r"),
                )?;
                let contents: Vec<_> =
                    parsed.operands.iter().map(|file| self.content(file, None)).collect();
                return Ok(Some(Value::unknown_from(contents.iter().chain(call.input))));
            }
            _ => return Ok(None),
        }
        Ok(Some(Value::unknown_from(call.input)))
    }

    fn tar(&mut self, call: &Invocation<'_>) -> Printed {
        const CODE: &str = "--to-command -I --use-compress-program --checkpoint-action -F --info-script --new-volume-script --rsh-command";
        let table = OptionTable::of("tar");
        let parsed = Arguments::parse(&with_dashes(call.arguments, table), table);
        self.touch(call, Overwrite, parsed.values("--index-file"), false)?;
        for code in parsed.values(CODE) {
            self.run_shell_code(
                &code.derive(code.text().trim_start_matches("exec=")),
                "sh",
                &[],
                None,
            )?;
        }
        let packs = parsed.has("-c --create -r --append -u --update");
        self.touch(call, if packs { Overwrite } else { Read }, parsed.value("-f --file"), false)?;
        if let Some(folder) = parsed.value("-C --directory") {
            self.enter(folder)?;
        }
        if packs {
            self.touch(call, Read, &parsed.operands, true)?;
            if parsed.has("--remove-files") {
                self.touch(call, Delete, &parsed.operands, true)?;
            }
        } else if parsed.has("-x --extract --get") && !parsed.has("-O --to-stdout") {
            let here = [".".into()];
            let members =
                if parsed.operands.is_empty() { &here } else { parsed.operands.as_slice() };
            self.touch(call, Write, members, true)?;
        }
        Ok(Value::unknown_from(call.input))
    }

    fn zip(&mut self, call: &Invocation<'_>) -> Result<(), Limit> {
        // Every word after `-x` is a pattern to leave out.
        let length = call.arguments.iter().take_while(|word| word.text() != "-x").count();
        let parsed = Arguments::parse(&call.arguments[..length], "-P");
        let operands = match parsed.operands.as_slice() {
            all if call.program == "zip" => all,
            [verb, rest @ ..] if verb.text() == "a" => rest,
            all => return self.mention(call, all),
        };
        let Some((archive, members)) = operands.split_first() else { return Ok(()) };
        self.touch(call, Write, [archive], false)?;
        self.touch(call, Read, members, true)?;
        if parsed.has("--move") || (call.program == "zip" && parsed.has("-m")) {
            self.touch(call, Delete, members, true)?;
        }
        Ok(())
    }
}
