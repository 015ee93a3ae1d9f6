//! Programs that run the command in their arguments.

use std::borrow::Cow;

use super::network::is_address;
use super::{Followed, Invocation};
use crate::syntax::name_length;
use crate::value::listed;
use crate::walk::{Printed, State, Walker};
use crate::{Arguments, ConcernKind, Effect, Role, Value};

/// How to find the command among a wrapper's arguments. Lists are separated by spaces.
struct Wrapper {
    programs: &'static str,
    /// The subcommands that run a command, each step a list of alternatives.
    subcommands: &'static [&'static str],
    /// The options that take a value.
    valued: &'static str,
    /// The options that take more than one, with how many.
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
    valued: "",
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
const CONTAINER: Wrapper = Wrapper {
    programs: "docker podman nerdctl docker-compose podman-compose",
    valued: "-H --host --context -f --file -p --publish --project-name --profile -e --env --env-file -u --user \
        -w --workdir -v --volume --mount --name --network --net --entrypoint --platform -l --label -m --memory \
        --cpus --gpus --add-host --cap-add --device --restart --pull --index",
    skipped: 1,
    remote: true,
    ..PROGRAM
};
const BUBBLEWRAP: Wrapper = Wrapper {
    programs: "bwrap",
    valued: "--args --argv0 --userns --userns2 --pidns --uid --gid --hostname --chdir --unsetenv --lock-file \
        --sync-fd --remount-ro --overlay-src --tmp-overlay --ro-overlay --exec-label --file-label --proc --dev \
        --tmpfs --mqueue --dir --seccomp --add-seccomp-fd --block-fd --userns-block-fd --info-fd \
        --json-status-fd --cap-add --cap-drop --perms --size",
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
/// Programs that projects install, and that a package manager runs as it would a script.
const PACKAGE_PROGRAMS: &str = "rimraf prisma sequelize sequelize-cli typeorm supabase cdk cdktf serverless sls sst \
    wrangler vercel netlify firebase";

#[rustfmt::skip]
const WRAPPERS: &[Wrapper] = &[
    Wrapper { programs: "command", inert: "-v -V", ..PASS_THROUGH },
    Wrapper { programs: "builtin nohup noglob nocorrect busybox toybox chronic unbuffer", ..PASS_THROUGH },
    Wrapper { programs: "exec", valued: "-a", ..PASS_THROUGH },
    Wrapper { programs: "env genv", valued: "-u --unset -C --chdir -S --split-string -P -a --argv0", folder: "-C --chdir", code: "-S --split-string", ..PASS_THROUGH },
    Wrapper { programs: "timeout gtimeout", valued: "-s --signal -k --kill-after", skipped: 1, ..PASS_THROUGH },
    Wrapper { programs: "time gtime", valued: "-f --format -o --output", ..PASS_THROUGH },
    Wrapper { programs: "nice ionice", valued: "-n --adjustment -c --class --classdata", ..PASS_THROUGH },
    Wrapper { programs: "stdbuf", valued: "-i -o -e --input --output --error", ..PASS_THROUGH },
    Wrapper { programs: "sudo doas pkexec run0 gsudo", valued: "-u --user -g --group -h --host -p --prompt -C --close-from -D --chdir -R --chroot -r --role -t --type -T -U --other-user", folder: "-D --chdir", inert: "-l --list", ..PROGRAM },
    Wrapper { programs: "su sg", valued: "-c --command -s --shell -g -G", marker: "--", code: "-c --command", ..PROGRAM },
    Wrapper { programs: "runuser", valued: "-u --user -c --command -s --shell -g -G", code: "-c --command", ..PROGRAM },
    Wrapper { programs: "script", valued: "-c --command -E -I -O -B -T", skipped: 1, code: "-c --command", ..PROGRAM },
    Wrapper { programs: "flock", valued: "-w --timeout -E -c --command", skipped: 1, code: "-c --command", ..PROGRAM },
    Wrapper { programs: "chroot chrt taskset gosu su-exec setuidgid envdir setarch faketime", valued: "--userspec --groups", skipped: 1, ..PROGRAM },
    Wrapper { programs: "setsid fakechroot flatpak-spawn corepack", ..PROGRAM },
    Wrapper { programs: "chpst runcon", valued: "-u -U -b -e -/ -n -l -L -m -d -o -p -f -t -r", ..PROGRAM },
    Wrapper { programs: "caffeinate arch fakeroot eatmydata torsocks proxychains proxychains4 firejail prlimit numactl valgrind catchsegv dbus-run-session cross-env tini dumb-init sandbox-exec rlwrap entr systemd-inhibit ssh-agent daemonize cpulimit linux32 linux64 nocache", valued: "-t -w -f", ..PROGRAM },
    Wrapper { programs: "xcrun", valued: "--sdk -sdk --toolchain", inert: "-f --find", ..PROGRAM },
    Wrapper { programs: "strace ltrace dtruss", valued: "-o -e -p -s -u -E -P -a -I", ..PROGRAM },
    Wrapper { programs: "unshare nsenter systemd-run", valued: "-t --target -S -G --unit --property --uid --gid --setuid --setgid --map-user --map-group --propagation --setgroups --root --wd --slice --description --setenv -E", ..PROGRAM },
    Wrapper { programs: "setpriv", valued: "--reuid --regid --ruid --rgid --euid --egid --groups --inh-caps --ambient-caps --bounding-set --securebits --pdeathsig", ..PROGRAM },
    Wrapper { programs: "retry gdb lldb proot", valued: "-t --times -d --delay -ex -x -r -b -w", ..PROGRAM },
    Wrapper { programs: "watchexec", valued: "-e --exts -w --watch -i --ignore -f --filter -d --debounce --shell", joins: true, ..PROGRAM },
    Wrapper { programs: "hyperfine concurrently", valued: "-w --warmup -r --runs -m -M -n --names --command-name --export-json --export-markdown --export-csv", each_is_code: true, ..PROGRAM },
    Wrapper { programs: "nodemon", valued: "-x --exec", marker: "--", code: "-x --exec", ..PROGRAM },
    Wrapper { programs: "cargo", subcommands: &["watch"], valued: "-s --shell -x --exec -w --watch -i --ignore", code: "-s --shell", ..PROGRAM },
    Wrapper { programs: "xvfb-run sshpass dotenv", valued: "-n -s -e -f -p -w --server-args", ..PROGRAM },
    Wrapper { programs: "perf", subcommands: &["stat record trace"], valued: "-e -o -F -r", ..PROGRAM },
    Wrapper { programs: "watch", valued: "-n --interval", joins: true, ..PROGRAM },
    Wrapper { programs: "npx bunx pnpx uvx", valued: "-p --package -c --call --from --with --python", code: "-c --call", ..PROGRAM },
    Wrapper { programs: "npm pnpm yarn bun bundle composer asdf rbenv pyenv", subcommands: &["exec dlx x"], valued: "-p --package -c --call -C --dir --prefix --cwd -w --workspace --filter -F", folder: "-C --dir --cwd", code: "-c --call", ..PROGRAM },
    Wrapper { programs: "uv poetry pipenv pdm hatch rye pipx pixi conda mamba micromamba devbox op doppler infisical dotenvx", subcommands: &["run"], valued: "-n --name -p --prefix --python --with --extra --group --package --project --directory --cwd --env-file -e -f --spec", folder: "--directory --cwd", ..PROGRAM },
    Wrapper { programs: "direnv rustup aws-vault", subcommands: &["exec run"], skipped: 1, ..PROGRAM },
    Wrapper { programs: "mise", subcommands: &["exec x"], valued: "-c --command -C --cd", marker: "--", folder: "-C --cd", code: "-c --command", ..PROGRAM },
    Wrapper { programs: "nix", subcommands: &["develop shell"], marker: "-c --command", ..PROGRAM },
    BUBBLEWRAP,
    Wrapper { programs: "nix-shell", valued: "--run --command", marker: "--", code: "--run --command", ..PROGRAM },
    Wrapper { programs: "tmux", subcommands: &["new new-session new-window neww split-window splitw run run-shell send send-keys"], valued: "-s -t -n -c -L -S -e -x -y", joins: true, ..PROGRAM },
    Wrapper { programs: "screen", valued: "-S -c -p -t", ..PROGRAM },
    Wrapper { programs: "wsl", valued: "-d --distribution -u --user --cd", joins: true, ..PROGRAM },
    Wrapper { programs: "ssh autossh", valued: "-b -B -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w", skipped: 1, joins: true, remote: true, ..PROGRAM },
    Wrapper { subcommands: &["exec run"], ..CONTAINER },
    Wrapper { subcommands: &["compose container", "exec run"], ..CONTAINER },
    Wrapper { programs: "kubectl oc", subcommands: &["exec"], valued: "-n --namespace -c --container --context --kubeconfig", ..CONTAINER },
];

impl Wrapper {
    /// The arguments after the subcommands, if they are this wrapper's.
    fn after_subcommands(&self, arguments: &[Value]) -> Option<Vec<Value>> {
        let mut rest = arguments.to_vec();
        for step in self.subcommands {
            let at = rest.len() - Arguments::parse_leading(&rest, self.valued).operands.len();
            if !listed(step, rest.get(at)?.text()) {
                return None;
            }
            rest.remove(at);
        }
        Some(rest)
    }

    /// The arguments without the leading options that take more than one value.
    fn without_many_valued<'a>(&self, mut rest: &'a [Value]) -> Cow<'a, [Value]> {
        if self.many_valued.is_empty() {
            return rest.into();
        }
        let mut kept = Vec::new();
        while let Some(option) = rest.first().map(Value::text)
            && option.starts_with('-')
            && option != "--"
        {
            let many = self.many_valued.iter().find(|(_, options)| listed(options, option));
            let values = many.map_or(usize::from(listed(self.valued, option)), |&(count, _)| count);
            let (taken, after) = rest.split_at(rest.len().min(1 + values));
            if many.is_none() {
                kept.extend_from_slice(taken);
            }
            rest = after;
        }
        kept.extend_from_slice(rest);
        kept.into()
    }

    /// The wrapper's own arguments, and the command.
    fn split(&self, arguments: &[Value]) -> (Arguments, Vec<Value>) {
        let arguments = &*self.without_many_valued(arguments);
        let mut rest = Arguments::parse_leading(arguments, self.valued).operands;
        if !self.marker.is_empty() {
            let from_marker = arguments.iter().skip_while(|word| !listed(self.marker, word.text()));
            rest = from_marker.skip(1).cloned().collect();
        } else if self.skipped > 0 {
            let after = rest.get(self.skipped..).unwrap_or_default();
            rest = Arguments::parse_leading(after, self.valued).operands;
        }
        (Arguments::parse(&arguments[..arguments.len() - rest.len()], self.valued), rest)
    }
}

/// The command in `yarn prisma …` or `pnpm run rimraf …`.
fn package_command<'a>(call: &Invocation<'a>) -> Option<&'a [Value]> {
    let command = match call.arguments {
        _ if !listed("yarn pnpm bun", call.program) => return None,
        [verb, rest @ ..] if verb.text() == "run" => rest,
        all => all,
    };
    listed(PACKAGE_PROGRAMS, command.first()?.text()).then_some(command)
}

impl Walker<'_> {
    pub(super) fn wrapper(&mut self, call: &Invocation<'_>) -> Followed {
        if let Some(command) = package_command(call) {
            return self
                .subshell(|walker| walker.run(command, call.input, Some(call.index)))
                .map(Some);
        }
        let mut candidates =
            WRAPPERS.iter().filter(|wrapper| listed(wrapper.programs, call.program));
        let found = candidates.find_map(|one| Some((one, one.after_subcommands(call.arguments)?)));
        let Some((wrapper, arguments)) = found else { return Ok(None) };
        let (own, command) = wrapper.split(&arguments);
        if own.has(wrapper.inert) {
            return Ok(Some(command.first().map_or_else(Value::unknown, |name| self.locate(name))));
        }
        if !command.is_empty() {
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
            "ssh" => self.ssh_options(call, &own)?,
            // These run builtins in the shell itself.
            "command" | "builtin" => {
                return self
                    .nested(|walker| walker.run(&command, call.input, Some(call.index)))
                    .map(Some);
            }
            _ => {}
        }
        self.subshell(|walker| walker.run_wrapped(call, wrapper, &own, &command)).map(Some)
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
                for code in &Arguments::parse(command, wrapper.valued).operands {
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
