//! Programs that run the command in their arguments.

use std::borrow::Cow;

use super::network::is_address;
use super::{Followed, Invocation};
use crate::syntax::name_length;
use crate::value::listed;
use crate::walk::{Printed, State, Walker};
use crate::{Arguments, ConcernKind, Effect, OptionTable, Role, Value};

/// How to find the command among a wrapper's arguments. Lists are separated by spaces.
struct Wrapper {
    programs: &'static str,
    /// The subcommands that run a command, each step a list of alternatives.
    subcommands: &'static [&'static str],
    /// The options that take more than one value, with how many.
    many_valued: &'static [(usize, &'static str)],
    /// How many operands come before the command.
    skipped: usize,
    /// If there are any, the command is what follows the first of these words.
    marker: &'static str,
    /// Options whose value is the folder to run in.
    folder: &'static str,
    /// Options whose value is shell code.
    code: &'static str,
    /// Options with which nothing is run.
    inert: &'static str,
    /// The operands are joined and given to a shell.
    joins: bool,
    /// Each operand is given to a shell.
    each_is_code: bool,
    remote: bool,
    role: Role,
}

const PROGRAM: Wrapper = Wrapper {
    programs: "",
    subcommands: &[],
    many_valued: &[],
    skipped: 0,
    marker: "",
    folder: "",
    code: "",
    inert: "",
    joins: false,
    each_is_code: false,
    remote: false,
    role: Role::Program,
};
const PASS_THROUGH: Wrapper = Wrapper { role: Role::PassThrough, ..PROGRAM };
const BUBBLEWRAP: Wrapper = Wrapper {
    programs: "bwrap",
    many_valued: &[
        (
            2,
            "--bind --bind-try --dev-bind --dev-bind-try --ro-bind --ro-bind-try --bind-fd --ro-bind-fd \
            --bind-data --ro-bind-data --file --symlink --setenv --chmod",
        ),
        (3, "--overlay"),
    ],
    folder: "--chdir",
    ..PROGRAM
};

#[rustfmt::skip]
const WRAPPERS: &[Wrapper] = &[
    Wrapper { programs: "command", inert: "-v -V", ..PASS_THROUGH },
    Wrapper { programs: "builtin nohup noglob nocorrect busybox toybox chronic unbuffer", ..PASS_THROUGH },
    Wrapper { programs: "exec", ..PASS_THROUGH },
    Wrapper { programs: "env genv", folder: "-C --chdir", code: "-S --split-string", ..PASS_THROUGH },
    Wrapper { programs: "timeout gtimeout", skipped: 1, ..PASS_THROUGH },
    Wrapper { programs: "time gtime", ..PASS_THROUGH },
    Wrapper { programs: "nice ionice", ..PASS_THROUGH },
    Wrapper { programs: "stdbuf", ..PASS_THROUGH },
    Wrapper { programs: "sudo doas pkexec run0 gsudo", folder: "-D --chdir", inert: "-l --list", ..PROGRAM },
    Wrapper { programs: "su", marker: "--", code: "-c --command", ..PROGRAM },
    Wrapper { programs: "sg", skipped: 1, code: "-c --command", joins: true, ..PROGRAM },
    Wrapper { programs: "runuser", code: "-c --command", ..PROGRAM },
    Wrapper { programs: "script", skipped: 1, code: "-c --command", ..PROGRAM },
    Wrapper { programs: "flock", skipped: 1, code: "-c --command", ..PROGRAM },
    Wrapper { programs: "chroot chrt taskset gosu su-exec setuidgid envdir setarch faketime", skipped: 1, ..PROGRAM },
    Wrapper { programs: "setsid fakechroot flatpak-spawn corepack", ..PROGRAM },
    Wrapper { programs: "chpst runcon", ..PROGRAM },
    Wrapper { programs: "caffeinate arch fakeroot eatmydata torsocks proxychains proxychains4 firejail prlimit numactl valgrind catchsegv dbus-run-session cross-env tini dumb-init sandbox-exec rlwrap entr systemd-inhibit ssh-agent daemonize cpulimit linux32 linux64 nocache", ..PROGRAM },
    Wrapper { programs: "xcrun", inert: "-f --find", ..PROGRAM },
    Wrapper { programs: "strace ltrace dtruss", ..PROGRAM },
    Wrapper { programs: "unshare nsenter systemd-run", ..PROGRAM },
    Wrapper { programs: "systemd-nspawn", remote: true, ..PROGRAM },
    Wrapper { programs: "tenter", subcommands: &["mask-output"], marker: "--", ..PROGRAM },
Wrapper { programs: "heroku", subcommands: &["run run:detached"], joins: true, remote: true, ..PROGRAM },
    Wrapper { programs: "setpriv", ..PROGRAM },
    Wrapper { programs: "retry gdb lldb proot", ..PROGRAM },
    Wrapper { programs: "watchexec", joins: true, ..PROGRAM },
    Wrapper { programs: "hyperfine concurrently", each_is_code: true, ..PROGRAM },
    Wrapper { programs: "nodemon", marker: "--", code: "-x --exec", ..PROGRAM },
    Wrapper { programs: "cargo", subcommands: &["watch"], code: "-s --shell", ..PROGRAM },
    Wrapper { programs: "xvfb-run sshpass dotenv", ..PROGRAM },
    Wrapper { programs: "perf", subcommands: &["stat record trace"], ..PROGRAM },
    Wrapper { programs: "watch", joins: true, ..PROGRAM },
    Wrapper { programs: "npx bunx pnpx uvx", code: "-c --call", ..PROGRAM },
    Wrapper { programs: "npm pnpm yarn bun bundle composer asdf rbenv pyenv", subcommands: &["exec dlx x"], folder: "-C --dir --cwd", code: "-c --call", ..PROGRAM },
    Wrapper { programs: "uv poetry pipenv pdm hatch rye pipx pixi conda mamba micromamba devbox op doppler infisical dotenvx railway", subcommands: &["run"], folder: "--directory --cwd", ..PROGRAM },
    Wrapper { programs: "direnv rustup aws-vault", subcommands: &["exec run"], skipped: 1, ..PROGRAM },
    Wrapper { programs: "mise", subcommands: &["exec x"], marker: "--", folder: "-C --cd", code: "-c --command", ..PROGRAM },
    Wrapper { programs: "nix", subcommands: &["develop shell"], marker: "-c --command", ..PROGRAM },
    BUBBLEWRAP,
    Wrapper { programs: "nix-shell", marker: "--", code: "--run --command", ..PROGRAM },
    Wrapper { programs: "tmux", subcommands: &["new new-session new-window neww split-window splitw run run-shell send send-keys"], joins: true, ..PROGRAM },
    Wrapper { programs: "screen", ..PROGRAM },
    Wrapper { programs: "wsl", joins: true, ..PROGRAM },
    Wrapper { programs: "ssh autossh", skipped: 1, joins: true, remote: true, ..PROGRAM },
];

impl Wrapper {
    /// The arguments after the subcommands, if they are this wrapper's.
    fn after_subcommands(&self, arguments: &[Value], table: OptionTable<'_>) -> Option<Vec<Value>> {
        let mut rest = arguments.to_vec();
        for step in self.subcommands {
            let readings = Arguments::readings(&rest, table, true);
            let found = readings.iter().find(|reading| {
                reading.operands.first().is_some_and(|first| listed(step, first.text()))
            })?;
            rest.remove(rest.len() - found.operands.len());
        }
        Some(rest)
    }

    /// The arguments without the leading options that take more than one value.
    fn without_many_valued<'a>(
        &self,
        mut rest: &'a [Value],
        table: OptionTable<'_>,
    ) -> Cow<'a, [Value]> {
        if self.many_valued.is_empty() {
            return rest.into();
        }
        let mut kept = Vec::new();
        while let Some(option) = rest.first().map(Value::text)
            && option.starts_with('-')
            && option != "--"
        {
            let many = self.many_valued.iter().find(|(_, options)| listed(options, option));
            let values = many.map_or(usize::from(table.takes_value(option)), |&(count, _)| count);
            let (taken, after) = rest.split_at(rest.len().min(1 + values));
            if many.is_none() {
                kept.extend_from_slice(taken);
            }
            rest = after;
        }
        kept.extend_from_slice(rest);
        kept.into()
    }

    /// The wrapper's own arguments and the command, in each reading of its options.
    fn split(&self, arguments: &[Value], table: OptionTable<'_>) -> Vec<(Arguments, Vec<Value>)> {
        let arguments = &*self.without_many_valued(arguments, table);
        let mut commands = Vec::new();
        if !self.marker.is_empty() {
            let from_marker = arguments.iter().skip_while(|word| !listed(self.marker, word.text()));
            commands.push(from_marker.skip(1).cloned().collect());
        } else {
            for Arguments { operands, .. } in Arguments::readings(arguments, table, true) {
                match operands.get(self.skipped..).unwrap_or_default() {
                    _ if self.skipped == 0 => commands.push(operands),
                    after => commands.extend(
                        Arguments::readings(after, table, true)
                            .into_iter()
                            .map(|reading| reading.operands),
                    ),
                }
            }
        }
        let with_own = |command: Vec<Value>| {
            (Arguments::parse(&arguments[..arguments.len() - command.len()], table), command)
        };
        commands.into_iter().map(with_own).collect()
    }
}

impl Walker<'_> {
    pub(super) fn wrapper(&mut self, call: &Invocation<'_>) -> Followed {
        let table = OptionTable::of(call.program);
        let mut candidates =
            WRAPPERS.iter().filter(|wrapper| listed(wrapper.programs, call.program));
        let found =
            candidates.find_map(|one| Some((one, one.after_subcommands(call.arguments, table)?)));
        let Some((wrapper, arguments)) = found else { return Ok(None) };
        let readings = wrapper.split(&arguments, table);
        let (own, command) = &readings[0];
        if call.program == "sudo" && own.has("-e --edit") {
            return self
                .touch(call, Effect::Write, command, false)
                .map(|()| Some(Value::default()));
        }
        if own.has(wrapper.inert) {
            return Ok(Some(command.first().map_or_else(Value::unknown, |name| self.locate(name))));
        }
        // With an option that is not known, it may do more than pass the command through.
        if !command.is_empty() && readings.len() == 1 {
            self.found.commands[call.index].role = wrapper.role;
        }
        match call.program {
            "exec" if command.is_empty() => self.keep_input(call.input),
            "time" | "gtime" | "strace" => {
                self.touch(call, Effect::Overwrite, own.values("-o --output"), false)?
            }
            "uv" | "pipx" if command.first().is_some_and(is_address) => {
                self.concern(ConcernKind::DownloadedCode)
            }
            "ssh" => self.ssh_options(call, own)?,
            // These run builtins in the shell itself.
            "command" | "builtin" => {
                return self
                    .nested(|walker| walker.run(command, call.input, Some(call.index)))
                    .map(Some);
            }
            _ => {}
        }
        let printed = self.each_reading(&readings, |walker, (own, command)| {
            walker.subshell(|walker| walker.run_wrapped(call, wrapper, own, command))
        })?;
        if call.program == "exec" && !command.is_empty() && self.in_script() {
            (self.exited, self.returned) = (true, false);
        }
        Ok(Some(printed))
    }

    fn run_wrapped(
        &mut self,
        call: &Invocation<'_>,
        wrapper: &Wrapper,
        own: &Arguments,
        mut command: &[Value],
    ) -> Printed {
        if let Some(folder) = own.value(wrapper.folder) {
            self.enter(folder)?;
        }
        if wrapper.remote {
            self.state = State::remote();
        }
        self.state.altered |= call.program == "env" && own.has("-P");
        while let ([first, rest @ ..], false) = (command, wrapper.joins) {
            let (name, value) = first.text().split_at(name_length(first.text()));
            match value.strip_prefix('=') {
                Some(value) => self.set(name, &[first.derive(value)], true)?,
                None if first.text() == "-" => {}
                None => break,
            }
            command = rest;
        }
        if let Some(code) = own.value(wrapper.code) {
            let code = code.derive(&format!("{} \"$@\"", code.text()));
            let code =
                if command.is_empty() { own.value(wrapper.code).unwrap_or(&code) } else { &code };
            return self.run_shell_code(code, "sh", command, call.input);
        }
        match (command, call.input) {
            ([], _) if call.program == "env" => Ok(super::output::environment()),
            ([], Some(code)) if listed("ssh su sudo", call.program) => {
                self.run_shell_code(code, "sh", &[], None)
            }
            ([], _) => Ok(Value::unknown()),
            _ if wrapper.each_is_code => {
                for code in &Arguments::parse(command, OptionTable::of(call.program)).operands {
                    // To `concurrently`, `npm:build` is `npm run build`.
                    let code = &code.text().strip_prefix("npm:").map_or_else(
                        || code.clone(),
                        |name| code.derive(&format!("npm run {name}")),
                    );
                    self.run_shell_code(code, "sh", &[], None)?;
                }
                Ok(Value::unknown())
            }
            ([code], _) if call.program == "sudo" && own.has("-s --shell -i --login") => {
                self.run_shell_code(code, "sh", &[], call.input)
            }
            _ if wrapper.joins => {
                self.run_shell_code(&Value::join(command, " "), "sh", &[], call.input)
            }
            _ => self.run(command, call.input, Some(call.index)),
        }
    }
}
