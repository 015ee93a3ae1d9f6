//! Programs that download and upload.

use super::files::inside;
use super::{Followed, Invocation};
use crate::Effect::{Delete, Overwrite, Read, Use, Write};
use crate::value::listed;
use crate::walk::{State, Walker};
use crate::{Arguments, Limit, OptionTable, Value};

const CURL_DATA: &str =
    "-d --data --data-binary --data-ascii --data-urlencode --json -F --form -H --header";
const CURL_WRITTEN: &str = "-c --cookie-jar -D --dump-header --trace --trace-ascii --stderr --libcurl --etag-save \
    --hsts --alt-svc";
const CURL_USED: &str = "-K --config -E --cert --key --cacert --netrc-file -b --cookie";

fn download() -> Value {
    let mut content = Value::unknown();
    content.downloaded = true;
    content
}

pub(super) fn is_address(word: &Value) -> bool {
    word.text().starts_with("https://") || word.text().starts_with("http://")
}

impl Walker<'_> {
    pub(super) fn transfer(&mut self, call: &Invocation<'_>) -> Followed {
        match call.program {
            "curl" => self.curl(call)?,
            "wget" | "wget2" => self.wget(call)?,
            "scp" | "rsync" => return self.remote_copy(call).map(|()| Some(Value::unknown())),
            "fetch" | "http" | "https" | "xh" | "aria2c" | "lynx" | "nc" | "ncat" | "netcat"
            | "socat" | "telnet" => {
                self.mention(call, call.arguments)?;
            }
            _ => return Ok(None),
        }
        Ok(Some(download()))
    }

    fn curl(&mut self, call: &Invocation<'_>) -> Result<(), Limit> {
        let parsed = Arguments::parse(call.arguments, OptionTable::of("curl"));
        for data in parsed.values(CURL_DATA) {
            let after_name = || data.text().split_once("=@").or(data.text().split_once("=<"));
            if let Some(file) = data.text().strip_prefix('@').or_else(|| Some(after_name()?.1)) {
                self.touch(
                    call,
                    Read,
                    [&data.derive(file.split(';').next().unwrap_or(file))],
                    false,
                )?;
            }
        }
        self.touch(call, Read, parsed.values("-T --upload-file"), false)?;
        self.touch(call, Use, parsed.values(CURL_USED), false)?;
        self.touch(call, Overwrite, parsed.values(CURL_WRITTEN), false)?;
        for url in parsed.operands.iter().chain(parsed.values("--url")) {
            if let Some(file) = url.text().strip_prefix("file://") {
                self.touch(call, Read, [&url.derive(file)], false)?;
            } else if parsed.has("-O --remote-name --remote-name-all") {
                self.save(call, &named_after(url, parsed.value("--output-dir")))?;
            }
        }
        parsed.values("-o --output").try_for_each(|file| match parsed.value("--output-dir") {
            Some(folder) => {
                self.save(call, &file.derive(&format!("{}/{}", folder.text(), file.text())))
            }
            None => self.save(call, file),
        })
    }

    fn wget(&mut self, call: &Invocation<'_>) -> Result<(), Limit> {
        const SENT: &str = "--post-file --body-file -i --input-file";
        let parsed = Arguments::parse(call.arguments, OptionTable::of("wget"));
        self.touch(call, Read, parsed.values(SENT), false)?;
        self.touch(
            call,
            Overwrite,
            parsed.values("-o --output-file --save-cookies --rejected-log"),
            false,
        )?;
        self.touch(call, Write, parsed.values("-a --append-output --warc-file"), false)?;
        if let Some(file) = parsed.value("-O --output-document") {
            return self.save(call, file);
        }
        let folder = parsed.value("-P --directory-prefix");
        parsed.operands.iter().try_for_each(|url| self.save(call, &named_after(url, folder)))
    }

    fn save(&mut self, call: &Invocation<'_>, file: &Value) -> Result<(), Limit> {
        self.touch(call, Overwrite, [file], false)?;
        self.store(file, download(), false)
    }

    /// The keys that the options load, and the commands that they run on this machine.
    pub(super) fn ssh_options(
        &mut self,
        call: &Invocation<'_>,
        parsed: &Arguments,
    ) -> Result<(), Limit> {
        for option in parsed.values("-o") {
            let Some((name, code)) = option.text().split_once(['=', ' ']) else { continue };
            if listed("proxycommand localcommand", &name.to_ascii_lowercase()) {
                self.run_shell_code(&option.derive(code), "sh", &[], None)?;
            }
        }
        self.touch(call, Use, parsed.values("-i -F"), false)
    }

    fn remote_copy(&mut self, call: &Invocation<'_>) -> Result<(), Limit> {
        let readings = Arguments::readings(call.arguments, OptionTable::of(call.program), false);
        self.each_reading(&readings, |walker, parsed| {
            walker.copy_between(call, parsed).map(|()| Value::default())
        })
        .map(drop)
    }

    fn copy_between(&mut self, call: &Invocation<'_>, parsed: &Arguments) -> Result<(), Limit> {
        // A dry run starts these too.
        if call.program == "scp" {
            self.ssh_options(call, parsed)?;
        }
        for shell in parsed.values("-e --rsh") {
            self.run_shell_code(shell, "sh", &[], None)?;
        }
        for code in parsed.values("--rsync-path") {
            self.subshell(|walker| {
                walker.state = State::remote();
                walker.run_code(code, None)
            })?;
        }
        let Some((destination, sources)) = parsed.operands.split_last() else { return Ok(()) };
        if call.program == "rsync" && parsed.has("-n --dry-run --list-only") {
            return Ok(());
        }
        self.touch(call, Write, parsed.values("--log-file --write-batch"), false)?;
        // `host:path`, which a drive letter is too short for.
        let is_local = |path: &&Value| {
            path.text()
                .split('/')
                .next()
                .is_none_or(|start| start.find(':').is_none_or(|at| at < 2))
        };
        let recursive = parsed.has("-r -a --recursive --archive");

        self.touch(call, Read, sources.iter().filter(is_local), recursive)?;
        if parsed.has("--remove-source-files") {
            self.touch(call, Delete, sources.iter().filter(is_local), recursive)?;
        }
        let mirrors =
            parsed.options().any(|(name, _)| name == "--del" || name.starts_with("--delete"));
        if mirrors
            && !is_local(&destination)
            && let Some((_, folder)) = destination.text().split_once(':')
        {
            self.subshell(|walker| {
                walker.state = State::remote();
                let folder = destination.derive(if folder.is_empty() { "." } else { folder });
                walker.touch(call, Delete, [&folder], true).map(|()| Value::default())
            })?;
        }
        for source in sources.iter().filter(|_| is_local(&destination)) {
            let is_whole = call.program == "rsync" && source.text().ends_with('/');
            let target = if !is_whole && self.is_folder(destination) {
                inside(destination, source)
            } else {
                destination.clone()
            };
            self.touch(
                call,
                if mirrors {
                    Delete
                } else if recursive {
                    Write
                } else {
                    Overwrite
                },
                [&target],
                recursive,
            )?;
        }
        Ok(())
    }
}

/// The file that a download gets when it is named after its address.
fn named_after(url: &Value, folder: Option<&Value>) -> Value {
    let address = url.text().split(['?', '#']).next().unwrap_or_default();
    inside(folder.unwrap_or(&".".into()), &address.into())
}
