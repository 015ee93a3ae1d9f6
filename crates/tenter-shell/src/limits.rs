//! How much analysis one command line may cost.

/// The longest command line, here-documents included.
pub const MAX_LINE_BYTES: usize = 16 << 20;
/// The deepest nesting of blocks, substitutions, expansions, wrappers and `eval`, taken together.
pub const MAX_DEPTH: usize = 48;
/// The deepest nesting of blocks alone. The grammar takes up to 40 KB of stack for each.
pub const MAX_BLOCKS: usize = 20;
/// The most words and operators, as written and again once expanded.
pub const MAX_WORDS: usize = 100_000;
/// The most `$` expansions, those in here-documents included.
pub const MAX_EXPANSIONS: usize = 500_000;
/// The most commands, counting each pass through a loop or a function.
pub const MAX_COMMANDS: usize = 10_000;
/// The most commands in one block, or in one chain of `&&`, `||` and `|`.
pub const MAX_CHAIN: usize = 2_000;
/// The most text that expanding variables and parsing nested code may produce.
pub const MAX_EXPANDED_BYTES: usize = 128 << 20;

/// The most text that is read from scripts, build files and SQL files for one command line.
pub const MAX_SCRIPT_BYTES: usize = 4 << 20;
/// The longest chain of scripts that start each other.
pub const MAX_SCRIPT_DEPTH: usize = 12;

/// The limit that a command line is past.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    /// See [`MAX_LINE_BYTES`].
    #[error("the command is longer than {} MiB", MAX_LINE_BYTES >> 20)]
    Length,
    /// See [`MAX_DEPTH`].
    #[error("the command nests more than {MAX_DEPTH} levels deep")]
    Depth,
    /// See [`MAX_BLOCKS`].
    #[error("the command nests blocks more than {MAX_BLOCKS} levels deep")]
    Blocks,
    /// See [`MAX_WORDS`].
    #[error("the command has, or expands to, more than {MAX_WORDS} words")]
    Words,
    /// See [`MAX_EXPANSIONS`].
    #[error("the command has more than {MAX_EXPANSIONS} expansions")]
    Expansions,
    /// See [`MAX_COMMANDS`].
    #[error("the command line runs more than {MAX_COMMANDS} commands")]
    Commands,
    /// See [`MAX_CHAIN`].
    #[error("the command line has more than {MAX_CHAIN} commands in one block or chain")]
    Chain,
    /// See [`MAX_EXPANDED_BYTES`].
    #[error("the command expands to more than {} MiB", MAX_EXPANDED_BYTES >> 20)]
    ExpandedBytes,
    /// See [`MAX_SCRIPT_BYTES`].
    #[error("it has more than {} MiB of scripts", MAX_SCRIPT_BYTES >> 20)]
    ScriptBytes,
    /// See [`MAX_SCRIPT_DEPTH`].
    #[error("more than {MAX_SCRIPT_DEPTH} scripts start each other")]
    ScriptDepth,
    /// Reading a pipe or a device could block, or take the text away from the command.
    #[error("the script is a pipe or a device")]
    ScriptNotAFile,
    /// A compressed dump is not unpacked to be read.
    #[error("the script is compressed")]
    ScriptCompressed,
}

/// What one analysis has used so far.
#[derive(Default)]
pub(crate) struct Budget {
    depth: usize,
    tokens: usize,
    fields: usize,
    parsed_expansions: usize,
    expansions: usize,
    commands: usize,
    bytes: usize,
    script_bytes: usize,
}

impl Budget {
    pub(crate) fn descend(&mut self) -> Result<(), Limit> {
        spend(&mut self.depth, 1, MAX_DEPTH, Limit::Depth)
    }

    pub(crate) fn depth(&self) -> usize {
        self.depth
    }

    pub(crate) fn return_to(&mut self, depth: usize) {
        self.depth = depth;
    }

    pub(crate) fn token(&mut self) -> Result<(), Limit> {
        spend(&mut self.tokens, 1, MAX_WORDS, Limit::Words)
    }

    pub(crate) fn fields(&mut self, count: usize) -> Result<(), Limit> {
        spend(&mut self.fields, count, MAX_WORDS, Limit::Words)
    }

    pub(crate) fn parsed_expansion(&mut self) -> Result<(), Limit> {
        spend(&mut self.parsed_expansions, 1, MAX_EXPANSIONS, Limit::Expansions)
    }

    pub(crate) fn expansion(&mut self) -> Result<(), Limit> {
        spend(&mut self.expansions, 1, MAX_EXPANSIONS, Limit::Expansions)
    }

    pub(crate) fn command(&mut self) -> Result<(), Limit> {
        spend(&mut self.commands, 1, MAX_COMMANDS, Limit::Commands)
    }

    pub(crate) fn script_bytes(&mut self, count: usize) -> Result<(), Limit> {
        spend(&mut self.script_bytes, count, MAX_SCRIPT_BYTES, Limit::ScriptBytes)
    }

    pub(crate) fn bytes(&mut self, count: usize) -> Result<(), Limit> {
        spend(&mut self.bytes, count, MAX_EXPANDED_BYTES, Limit::ExpandedBytes)
    }
}

fn spend(used: &mut usize, amount: usize, most: usize, limit: Limit) -> Result<(), Limit> {
    *used = used.saturating_add(amount);
    if *used > most { Err(limit) } else { Ok(()) }
}
