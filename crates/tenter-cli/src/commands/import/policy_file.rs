//! Adds rules to a policy file, and leaves every byte that it had.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tenter_home::{Home, Project, real_path};
use tenter_hooks::Decision;
use tenter_hosts::Scope;
use tenter_policy::{Policy, Trust, TrustRequest, project_file};
use toml::de::DeTable;
use toml::{Table, Value};

use crate::commands::rule_text::RuleText;

pub(super) struct PolicyFile {
    pub(super) path: PathBuf,
    pub(super) added: Vec<RuleText>,
    text: String,
    /// The rules that the file has.
    present: Vec<Table>,
    /// Each pattern added so far, with its rule's decision, tools and key.
    taken: HashSet<String>,
    /// Where trust is recorded, if this is a project's policy.
    home: Option<Home>,
}

impl PolicyFile {
    pub(super) fn open(folder: &Path, scope: Scope, home: &Home) -> anyhow::Result<Self> {
        let project = Project::find(folder);
        let path = if scope == Scope::User { home.policy_file() } else { project_file(&project) };
        // A repository's link could lead its list into a policy that needs no trust.
        ensure!(
            scope == Scope::User
                || path.parent().is_some_and(|it| real_path(&path).starts_with(it)),
            "{} is a link to a file outside the project",
            path.display()
        );
        let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        let mut policy: Table = toml::from_str(&text)?;
        let present = policy.remove("rule").map(Value::try_into).transpose()?.unwrap_or_default();
        let home = (scope == Scope::Project).then(|| home.clone());
        Ok(Self { path, added: Vec::new(), text, present, taken: HashSet::new(), home })
    }

    /// Adds the patterns that no rule of the same kind has yet.
    pub(super) fn add(&mut self, mut rule: RuleText) {
        let kind = format!("{} {:?} {}", rule.decision, rule.tools, rule.key);
        let mut patterns = std::mem::take(&mut rule.patterns);
        patterns.retain(|it| !self.has(&rule, it) && self.taken.insert(format!("{kind} {it}")));
        match self.added.iter_mut().find(|added| added.name.starts_with(&rule.name)) {
            Some(added) => added.patterns.extend(patterns),
            None if patterns.is_empty() => {}
            None => {
                let name = self.free_name(&rule.name);
                self.added.push(RuleText { name, patterns, ..rule });
            }
        }
    }

    /// Writes the file, and returns whether it now waits for trust.
    ///
    /// It stays trusted only if it was, and nothing that allows was added.
    pub(super) fn save(&self) -> anyhow::Result<bool> {
        let is_trusted = |home: &Home| {
            TrustRequest::read(&self.path, home).is_ok_and(|it| it.layer.trust == Trust::Trusted)
        };
        let was_trusted = self.home.as_ref().is_none_or(is_trusted);
        if self.added.is_empty() {
            return Ok(!was_trusted);
        }
        let path = real_path(&self.path);
        let mut draft = tempfile::NamedTempFile::new_in(path.with_file_name("."))?;
        draft.write_all(self.with_added()?.as_bytes())?;
        draft.as_file().set_permissions(fs::metadata(&path)?.permissions())?;
        Policy::candidate(draft.path())?;
        draft.persist(&path)?;

        let Some(home) = &self.home else { return Ok(false) };
        let stays_trusted =
            was_trusted && self.added.iter().all(|it| it.decision != Decision::Allow);
        if stays_trusted {
            tenter_policy::trust(&self.path, home)?;
        }
        Ok(!stays_trusted)
    }

    fn with_added(&self) -> anyhow::Result<String> {
        let text = &self.text;
        let rules = DeTable::parse(text)?.into_inner().get("rule").map(|rules| rules.span().start);
        // TOML lets no `[[rule]]` follow `rule = [...]`.
        let (at, new): (_, String) = match rules.filter(|&at| !text[at..].starts_with("[[")) {
            Some(at) => {
                (at + 1, self.added.iter().map(|it| format!("\n  {},", it.inline())).collect())
            }
            None => {
                let tables: String =
                    self.added.iter().map(|it| format!("\n{}", it.table())).collect();
                (text.len(), format!("\n# Imported from the hosts' own settings.{tables}"))
            }
        };
        let new = if text.contains("\r\n") { new.replace('\n', "\r\n") } else { new };
        Ok([&text[..at], &new, &text[at..]].concat())
    }

    /// Whether the file had each of the rule's patterns when it was opened.
    pub(super) fn has_all(&self, rule: &RuleText) -> bool {
        rule.patterns.iter().all(|pattern| self.has(rule, pattern))
    }

    fn has(&self, rule: &RuleText, pattern: &str) -> bool {
        let decision = rule.decision.to_string();
        // With its name, its decision and its patterns. A further key would narrow it.
        let keys = 3 + usize::from(!rule.tools.is_empty());
        let is_remark = |key: &&String| ["reason", "matches", "ignores"].contains(&key.as_str());
        self.present.iter().any(|present| {
            strings(present, "decision") == [decision.as_str()]
                && present.len() - present.keys().filter(is_remark).count() == keys
                && (rule.tools.is_empty() || strings(present, "tool") == rule.tools)
                && strings(present, rule.key).contains(&pattern)
        })
    }

    fn free_name(&self, name: &str) -> String {
        let is_free = |name: &String| self.present.iter().all(|it| strings(it, "name") != [name]);
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        [name.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
    }
}

/// The string or the strings under a dotted key.
fn strings<'t>(rule: &'t Table, key: &str) -> Vec<&'t str> {
    let value = match key.split_once('.') {
        Some((table, key)) => rule.get(table).and_then(|table| table.get(key)),
        None => rule.get(key),
    };
    match value {
        Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).collect(),
        _ => Vec::from_iter(value.and_then(Value::as_str)),
    }
}
