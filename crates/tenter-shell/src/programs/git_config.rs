//! Git's configuration files, and the aliases that are saved in them.

use crate::value::listed;
use crate::walk::Walker;
use crate::{Limit, UNKNOWN, Value, join_path};

/// Git ignores an alias with one of these names, so the most common commands cost no look-up.
const BUILT_IN: &str = "add am apply archive bisect blame branch cat-file checkout cherry-pick clean clone commit config \
    describe diff fetch grep init log ls-files merge mv pull push rebase reflog remote reset restore rev-list rev-parse \
    revert rm show stash status submodule switch tag worktree";

impl Walker<'_> {
    pub(super) fn saved_git_alias(&mut self, name: &str, arguments: &[Value]) -> Result<(), Limit> {
        if listed(BUILT_IN, name) || self.state.remote {
            return Ok(());
        }
        self.in_each_folder(|walker, folder| {
            let follow = |walker: &mut Self| {
                let (files, root) = walker.git_config_files(folder)?;
                let mut alias = None;
                for file in files {
                    alias = walker.alias_in(&file, name)?.or(alias);
                }
                if let Some(alias) = alias {
                    // Git runs a shell alias at the root of the worktree.
                    if let Some(root) = root.filter(|_| alias.starts_with('!')) {
                        walker.enter(&root.as_str().into())?;
                    }
                    walker.git_alias(name, &alias.as_str().into(), arguments)?;
                }
                Ok(Value::unknown())
            };
            walker.indirectly(&format!("git {name}"), arguments, follow).map(drop)
        })
    }

    /// The files that git reads in `folder`, the weakest first, and the root of the worktree.
    fn git_config_files(&mut self, folder: &str) -> Result<(Vec<String>, Option<String>), Limit> {
        let home = self.scalar("HOME");
        let config_home = self.variable("XDG_CONFIG_HOME").map_or_else(
            || format!("{}/.config", home.text()),
            |_| self.scalar("XDG_CONFIG_HOME").text().to_owned(),
        );
        let mut files = vec![
            "/etc/gitconfig".to_owned(),
            format!("{config_home}/git/config"),
            format!("{}/.gitconfig", home.text()),
        ];
        let Some(mut git_folder) = self.nearest_file(folder, ".git") else {
            return Ok((files, None));
        };
        let root = parent(&git_folder).to_owned();
        // In a linked worktree or a submodule, `.git` is a file that names the real folder.
        if let Some(link) = self.file_text(&git_folder)? {
            git_folder = join_path(&root, link.text().trim_start_matches("gitdir:").trim());
        }
        if let Some(common) = self.file_text(&format!("{git_folder}/commondir"))? {
            git_folder = join_path(&git_folder, common.text().trim());
        }
        files.push(format!("{git_folder}/config"));
        Ok((files, Some(root)))
    }

    /// The last definition of an alias in a file and those that it includes, on whatever condition.
    fn alias_in(&mut self, path: &str, name: &str) -> Result<Option<String>, Limit> {
        let text = if path.contains(UNKNOWN) { None } else { self.file_text(path)? };
        let (wanted, mut alias) = (format!("alias.{}", name.to_ascii_lowercase()), None);
        for (key, value) in git_config_entries(text.unwrap_or_default().text()) {
            if key == wanted {
                alias = Some(value);
            } else if key.starts_with("include") && key.ends_with(".path") {
                let included = match value.strip_prefix("~/") {
                    Some(rest) => join_path(self.scalar("HOME").text(), rest),
                    None => join_path(parent(path), &value),
                };
                alias = self.nested(|walker| walker.alias_in(&included, name))?.or(alias);
            }
        }
        Ok(alias)
    }
}

/// The settings in the text of a configuration file, named as `git config --list` names them.
pub fn git_config_entries(text: &str) -> Vec<(String, String)> {
    let text = text.trim_start_matches('\u{feff}').replace("\\\n", "");
    let (mut section, mut entries) = (String::new(), Vec::new());
    for mut line in text.lines().map(str::trim) {
        if let Some((header, rest)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            line = rest;
            section = match header.trim().split_once([' ', '\t']) {
                Some((name, sub)) => format!("{}.{}", name.to_ascii_lowercase(), unquote(sub)),
                None => header.trim().to_ascii_lowercase(),
            };
        }
        if let Some((key, value)) = line.split_once('=') {
            let name = format!("{section}.{}", key.trim().to_ascii_lowercase());
            entries.push((name, unquote(value)));
        }
    }
    entries
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(folder, _)| folder)
}

/// A value without its quotes, escapes and comment.
fn unquote(value: &str) -> String {
    let (mut text, mut is_quoted, mut rest) = (String::new(), false, value.trim().chars());
    while let Some(next) = rest.next() {
        match next {
            '"' => is_quoted = !is_quoted,
            '#' | ';' if !is_quoted => break,
            '\\' => text.extend(rest.next().map(|escaped| match escaped {
                'n' => '\n',
                't' => '\t',
                other => other,
            })),
            _ => text.push(next),
        }
    }
    text
}
