//! The addresses that git commands connect to.

use std::collections::HashMap;
use std::path::Path;

use tenter_shell::{Command, UNKNOWN, Value, listed};

use super::Git;
use super::files::{Settings, Worktree};
use crate::AnalyzedCall;
use crate::network::Address;

const CONNECTING: &str = "clone fetch pull push ls-remote remote submodule archive subtree lfs svn \
    send-pack fetch-pack request-pull";

/// Follows a call's git commands in order, since one may set up the remote that the next uses.
pub(crate) struct Remotes<'c> {
    call: &'c AnalyzedCall<'c>,
    /// The settings in each folder, and the branch that is checked out there.
    on_disk: HashMap<Option<String>, (Settings, Option<String>)>,
    /// What earlier commands have set. It counts beside what is on disk, in every repository.
    changes: Settings,
}

impl<'c> Remotes<'c> {
    pub(crate) fn new(call: &'c AnalyzedCall<'c>) -> Self {
        Self { call, on_disk: HashMap::new(), changes: Settings::default() }
    }

    pub(crate) fn addresses(&mut self, command: &Command) -> Vec<Option<Address>> {
        let Some(git) = Git::of(command) else { return Vec::new() };
        git.note_changes(&mut self.changes);
        if !listed(CONNECTING, git.subcommand.text()) {
            return Vec::new();
        }
        let mut addresses = Vec::new();
        for folder in git.folders(command) {
            let (mut settings, branch) = self.read(folder.as_deref());
            settings.0.extend(self.changes.0.iter().cloned());
            git.add_own_settings(command, &mut settings);
            let remotes =
                git.remotes(&settings, branch.as_deref().unwrap_or_default(), folder.as_deref());
            let urls =
                remotes.iter().flat_map(|remote| git.urls(remote, &settings, folder.as_deref()));
            let earlier = addresses.len();
            addresses.extend(urls.flat_map(|url| readings(&url)));
            if addresses.len() > earlier {
                addresses.extend(git.detours(command, &self.changes));
            }
        }
        addresses
    }

    fn read(&mut self, folder: Option<&str>) -> (Settings, Option<String>) {
        let read = || {
            let worktree = folder.filter(|it| Path::new(it).exists()).and_then(Worktree::around);
            (
                Settings::read(worktree.as_ref(), self.call.context),
                worktree.and_then(|it| it.head()),
            )
        };
        self.on_disk.entry(folder.map(str::to_owned)).or_insert_with(read).clone()
    }
}

impl Git {
    /// Adds what it sets for the commands that follow.
    pub(super) fn note_changes(&self, changes: &mut Settings) {
        let operands: Vec<_> = self.arguments.operands.iter().map(Value::text).collect();
        match (self.subcommand.text(), &operands[..]) {
            ("remote", ["add" | "set-url", name, url, ..]) => {
                changes.set(&format!("remote.{name}.url"), url)
            }
            ("submodule", ["set-url", name, url]) => {
                changes.set(&format!("submodule.{name}.url"), url)
            }
            ("clone", [url, ..]) => {
                let name = self.arguments.value("-o --origin").map_or("origin", Value::text);
                changes.set(&format!("remote.{name}.url"), url);
            }
            ("config", ["set", name, value, ..] | [name, value, ..]) => changes.set(name, value),
            _ => {}
        }
    }

    /// What `-c` and the environment set for this command alone.
    pub(super) fn add_own_settings(&self, command: &Command, settings: &mut Settings) {
        let of_clone =
            self.arguments.values("-c --config").filter(|_| self.subcommand.text() == "clone");
        for setting in self.global.values("-c").chain(of_clone) {
            let (name, value) = setting.text().split_once('=').unwrap_or((setting.text(), ""));
            settings.set(name, value);
        }
        for setting in self.global.values("--config-env") {
            settings.set(setting.text().split('=').next().unwrap_or_default(), "\0");
        }
        for (variable, name) in &command.exported {
            if let Some(number) = variable.strip_prefix("GIT_CONFIG_KEY_") {
                let value = command
                    .exported
                    .iter()
                    .find(|(it, _)| it.strip_prefix("GIT_CONFIG_VALUE_") == Some(number));
                settings.set(name.text(), value.map_or("\0", |(_, value)| value.text()));
            }
        }
    }

    /// The proxies that the line sets, and an unknown address if it could send git anywhere.
    fn detours(&self, command: &Command, changes: &Settings) -> Vec<Option<Address>> {
        const VARIABLES: &str = "GIT_SSH GIT_SSH_COMMAND GIT_PROXY_COMMAND GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM \
            GIT_CONFIG_PARAMETERS";
        let mut settings = changes.clone();
        self.add_own_settings(command, &mut settings);
        let mut detours = Vec::new();
        for (name, value) in settings.0.iter().filter(|(_, value)| !value.is_empty()) {
            if name.ends_with(".proxy") {
                detours.extend(Address::readings(value, "http"));
            } else if name.contains(UNKNOWN)
                || listed("core.sshcommand core.gitproxy include.path http.curloptresolve", name)
            {
                detours.push(None);
            }
        }
        detours.extend(
            command.exported.iter().any(|(name, _)| listed(VARIABLES, name)).then_some(None),
        );
        detours
    }

    /// The remotes that it uses, each by its name or its address.
    fn remotes(&self, settings: &Settings, branch: &str, folder: Option<&str>) -> Vec<String> {
        let (arguments, subcommand) = (&self.arguments, self.subcommand.text());
        let operands: Vec<_> = arguments.operands.iter().map(Value::text).collect();
        let all = || settings.each("remote", "url").map(|(name, _)| name).collect();
        let mut remotes: Vec<&str> = match (subcommand, &operands[..]) {
            ("clone", _) => {
                let recurses = arguments.has("--recurse-submodules --recursive");
                let bundles = arguments.values("--bundle-uri").map(Value::text);
                operands
                    .iter()
                    .take(1)
                    .copied()
                    .chain(recurses.then_some("\0"))
                    .chain(bundles)
                    .collect()
            }
            ("archive", _) => arguments.values("--remote").map(Value::text).collect(),
            ("fetch" | "pull", _) if arguments.has("--all") => all(),
            ("fetch", _) if arguments.has("-m --multiple") => operands.clone(),
            ("remote", ["update"]) => all(),
            ("remote", ["update" | "show" | "prune", names @ ..]) if !arguments.has("-n") => {
                names.to_vec()
            }
            ("remote", ["add", _, url, ..]) if arguments.has("-f --fetch") => vec![url],
            ("submodule", ["add", url, ..]) => vec![url],
            ("submodule", ["update", ..]) => return submodules(settings, folder),
            ("subtree", ["add" | "pull" | "push", remote, _])
            | ("lfs", ["clone" | "fetch" | "pull" | "push", remote, ..])
            | ("svn", ["clone" | "init", remote, ..])
            | ("request-pull", [_, remote, ..]) => vec![remote],
            ("lfs", ["fetch" | "pull"]) => vec![settings.default_remote(branch, false)],
            ("remote" | "submodule" | "subtree" | "lfs" | "svn" | "request-pull", _) => Vec::new(),
            (_, [remote, ..]) => vec![remote],
            _ => {
                let named = arguments.value("--repo").map(Value::text);
                vec![named.unwrap_or_else(|| settings.default_remote(branch, subcommand == "push"))]
            }
        };
        remotes.dedup();
        remotes.into_iter().map(str::to_owned).collect()
    }

    /// A remote's addresses, after `insteadOf`.
    fn urls(&self, remote: &str, settings: &Settings, folder: Option<&str>) -> Vec<String> {
        let pushes = self.subcommand.text() == "push";
        let mut urls = settings.values(&format!("remote.{remote}.pushurl"));
        let is_push_url = pushes && !urls.is_empty();
        if !is_push_url {
            urls = settings.values(&format!("remote.{remote}.url"));
        }
        if urls.is_empty() || self.subcommand.text() == "clone" {
            // A repository that is not there yet may come with any remote.
            let is_there = folder.is_some_and(|folder| Path::new(folder).exists());
            urls = vec![if is_there || remote.contains([':', '/']) { remote } else { "\0" }];
        }
        let replaced = |url: &str, key| {
            let fitting = settings.each("url", key).filter(|(_, start)| url.starts_with(start));
            let (base, start) = fitting.max_by_key(|(_, start)| start.len())?;
            Some(format!("{base}{}", &url[start.len()..]))
        };
        let rewrite = |url: &str| {
            let for_push =
                (pushes && !is_push_url).then(|| replaced(url, "pushinsteadof")).flatten();
            for_push.or_else(|| replaced(url, "insteadof")).unwrap_or_else(|| url.to_owned())
        };
        urls.into_iter().map(rewrite).collect()
    }
}

fn submodules(settings: &Settings, folder: Option<&str>) -> Vec<String> {
    let Some(worktree) = folder.filter(|it| Path::new(it).exists()).and_then(Worktree::around)
    else {
        return vec![UNKNOWN.into()];
    };
    let declared = Settings::of_submodules(&worktree);
    let urls = declared.each("submodule", "url").chain(settings.each("submodule", "url"));
    // A relative address starts at that of the repository itself.
    let origin = settings.value("remote.origin.url").unwrap_or(".");
    urls.map(
        |(_, url)| if url.starts_with('.') { format!("{origin}/{url}") } else { url.to_owned() },
    )
    .collect()
}

/// A path on this machine gives no address.
fn readings(url: &str) -> Vec<Option<Address>> {
    let start = url.split('/').next().unwrap_or_default();
    let after_brackets = start.rfind(']').unwrap_or_default();
    match start[after_brackets..].find(':').map(|at| url.split_at(after_brackets + at)) {
        // `transport::address` starts a helper program.
        Some((_, rest)) if rest.starts_with("::") => vec![None],
        Some(("file", _)) => Vec::new(),
        Some((_, rest))
            if rest.starts_with("://") && !url.starts_with("http") && url.contains(['?', '#']) =>
        {
            vec![None]
        }
        Some((_, rest)) if rest.starts_with("://") => Address::readings(url, "ssh"),
        // To ssh, `#` and `?` are a part of the user's name.
        Some((host, _)) if host.contains(['?', '#']) => vec![None],
        // `host:path`, which a drive letter is too short for.
        Some((host, path)) if host.len() > 1 => {
            Address::readings(&format!("ssh://{host}/{}", &path[1..]), "ssh")
        }
        _ => Vec::from_iter(start.contains(UNKNOWN).then_some(None)),
    }
}
