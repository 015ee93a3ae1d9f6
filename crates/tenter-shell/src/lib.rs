//! What a shell command line would run, read and write. Internal to tenter.
//!
//! Nothing is run. The line is parsed and then followed as the shell would follow it, through
//! variables, functions, substitutions, wrappers and the scripts that it starts. [`UNKNOWN`] stands
//! wherever a text is known only at run time.
//!
//! ```
//! use tenter_shell::{Effect, ShellContext};
//!
//! let context = ShellContext { folder: "/app", project: "/app", variable: &|_| None };
//! let analysis = tenter_shell::bash("d=logs; sudo sh -c \"cd $d && rm -r old\"", &context)?;
//! let programs: Vec<_> = analysis.commands.iter().map(|command| command.program.as_str()).collect();
//! assert_eq!(programs, ["sudo", "sh", "cd", "rm"]);
//! let removal = analysis.accesses.last().unwrap();
//! assert_eq!((removal.effect, removal.path.as_str()), (Effect::Delete, "/app/logs/old"));
//! # Ok::<(), tenter_shell::Limit>(())
//! ```

mod analysis;
pub mod limits;
mod options;
mod programs;
mod syntax;
mod value;
mod walk;

pub use analysis::{
    Access, Analysis, Command, Concern, ConcernKind, Effect, Query, QueryLanguage, Role,
    WrittenText, excerpt,
};
pub use limits::Limit;
pub use options::{Argument, Arguments, OptionParser, OptionTable};
pub use programs::{git_config_entries, git_options};
pub use value::{UNKNOWN, Value, is_absolute, join_path, listed, program_name, without_version};

/// Where a command line starts. Paths are absolute, with `/` between their parts.
#[derive(Clone, Copy)]
pub struct ShellContext<'a> {
    /// The working directory. It need not exist.
    pub folder: &'a str,
    /// The root of the project.
    pub project: &'a str,
    /// Looks up an environment variable. One that it does not give is unknown, not empty.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

/// Analyses a line of Bash.
pub fn bash(line: &str, context: &ShellContext<'_>) -> Result<Analysis, Limit> {
    walk::Walker::analyze(line, context, walk::Walker::run_line)
}

/// Analyses a line of PowerShell. What is not understood becomes a [`Concern`].
pub fn powershell(line: &str, context: &ShellContext<'_>) -> Result<Analysis, Limit> {
    walk::Walker::analyze(line, context, walk::Walker::run_powershell)
}
