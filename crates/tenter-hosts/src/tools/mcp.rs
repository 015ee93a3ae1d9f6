//! The names that the hosts give one tool of an MCP server.

use crate::ADAPTERS;

/// Model providers refuse a longer tool name, so a longer one is no MCP tool's.
const LONGEST_NAME: usize = 128;

/// How a host joins a server's name and a tool's: `PREFIX SERVER SEPARATOR TOOL`.
pub(crate) struct McpNaming {
    pub(crate) prefix: &'static str,
    pub(crate) separator: &'static str,
}

impl McpNaming {
    /// Every name that `name` may have on any host.
    ///
    /// Servers and tools may hold the separator too, so each place to split it counts.
    pub(super) fn synonyms(&self, name: &str) -> Vec<String> {
        let joined = name.strip_prefix(self.prefix).filter(|_| name.len() <= LONGEST_NAME);
        let joined = joined.unwrap_or_default();
        let splits = joined.match_indices(self.separator);
        let splits = splits.map(|(at, separator)| (&joined[..at], &joined[at + separator.len()..]));
        let namings = ADAPTERS.iter().map(|adapter| &adapter.toolbox.mcp);
        let namings = namings.filter(|naming| !naming.looks_built_in());
        let mut names = Vec::new();
        for (server, tool) in splits.flat_map(spellings) {
            for Self { prefix, separator } in namings.clone() {
                names.push(format!("{prefix}{server}{separator}{tool}"));
            }
        }
        names
    }

    /// Whether its names look like those of built-in tools. As a synonym, `read_docs_delete` would
    /// bring a server's tool under a rule that allows `read_*`.
    fn looks_built_in(&self) -> bool {
        self.prefix.is_empty() && self.separator == "_"
    }
}

/// Codex writes `_` for each `-`, and hosts differ on which of the two stands for a dot.
fn spellings((server, tool): (&str, &str)) -> [(String, String); 5] {
    let dashed = |name: &str| name.replace(['_', '.'], "-");
    let scored = |name: &str| name.replace(['-', '.'], "_");
    [
        (server.to_owned(), tool.to_owned()),
        (scored(server), scored(tool)),
        (dashed(server), tool.to_owned()),
        (server.to_owned(), dashed(tool)),
        (dashed(server), dashed(tool)),
    ]
}
