//! What the analysis finds.

use std::fmt;
use std::sync::Arc;

use crate::{UNKNOWN, Value};

/// Everything that a command line may do, on any path through it.
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    /// The commands, a wrapper before what it wraps.
    pub commands: Vec<Command>,
    /// The files that they and their redirections touch.
    pub accesses: Vec<Access>,
    /// What could not be followed, or is alarming in its form alone.
    pub concerns: Vec<Concern>,
    /// What redirections, `tee` and copies put into files.
    pub written: Vec<WrittenText>,
    /// It defines a function or sets a variable such as `PATH`, and so may change what later lines
    /// do in a shell that lasts.
    pub alters_shell: bool,
}

/// Text that goes into a file.
#[derive(Clone, Debug)]
pub struct WrittenText {
    /// As in [`Access::path`].
    pub path: String,
    /// The whole file, or what is appended.
    pub text: Value,
}

/// One program or builtin with its arguments.
#[derive(Clone, Debug)]
pub struct Command {
    /// See [`program_name`](crate::program_name).
    pub program: String,
    /// The command word and the arguments, expanded. Never empty.
    pub words: Vec<Value>,
    /// The simple command that it comes from, as written and shortened.
    pub source: String,
    /// The folders that it may run in.
    pub folders: Vec<String>,
    /// What it reads from a pipe or a here-document.
    pub input: Option<Value>,
    /// The variables that the line has exported to it.
    pub exported: Vec<(String, Value)>,
    /// Whether it does work of its own.
    pub role: Role,
    /// The index of the command that has this one among its arguments, or that starts its script.
    pub wrapper: Option<usize>,
    /// Its name may not mean what it usually does: the line has set `PATH` or a variable of that
    /// kind, or has pasted unknown text into the code around it.
    pub altered: bool,
    /// It runs on another machine or in a container.
    pub remote: bool,
    /// For a command that is not written in the line, the steps that lead to it, such as
    /// `npm run reset → scripts/reset.sh:12`. Its `source` starts with these.
    pub via: Option<Arc<str>>,
    /// The index of the command just before it in a chain of `&&`, which must have succeeded.
    pub predecessor: Option<usize>,
    /// The index of the last `git switch` or `git checkout` that must have succeeded if this runs.
    pub last_switch: Option<usize>,
    /// What it sends to a database.
    pub queries: Vec<Query>,
}

impl Command {
    /// The words after the command word.
    pub fn arguments(&self) -> &[Value] {
        &self.words[1..]
    }
}

impl fmt::Display for Command {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.via.iter().try_for_each(|via| write!(formatter, "{via} → "))?;
        for (index, word) in self.words.iter().enumerate() {
            let space = if index == 0 { "" } else { " " };
            let text = excerpt(word.text());
            let quote = if text.is_empty() || text.contains(' ') { "'" } else { "" };
            write!(formatter, "{space}{quote}{text}{quote}")?;
        }
        Ok(())
    }
}

/// Text that a command sends to a database.
#[derive(Clone, Debug)]
pub struct Query {
    /// What it is written in.
    pub language: QueryLanguage,
    /// The statements.
    pub text: Value,
    /// The file that they come from, as a reason names it.
    pub file: Option<String>,
}

/// The language of a [`Query`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueryLanguage {
    /// SQL, with the client's own commands.
    Sql,
    /// Redis commands, one on each line.
    Redis,
    /// Code that calls a driver or an ORM, without its blanks and comments, and with its strings emptied.
    Code,
}

/// Whether a command does work of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It does.
    Program,
    /// It only runs other commands, which are listed too, as `timeout` and `sh -c` do.
    PassThrough,
    /// It is a PowerShell cmdlet. The command that it wraps is the POSIX one with the same effect.
    Cmdlet,
}

/// One use of a file or folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// What is done to it.
    pub effect: Effect,
    /// Absolute unless it starts with [`UNKNOWN`]. `..` and symbolic links are not resolved.
    pub path: String,
    /// The path is a pattern. `**` stands for some of what is under a folder.
    pub glob: bool,
    /// The effect extends to everything under the path.
    pub recursive: bool,
    /// The index of the command that does it. A redirection in the line has none.
    pub command: Option<usize>,
    /// The simple command that it comes from, as written and shortened.
    pub source: String,
    /// The path is on another machine or in a container.
    pub remote: bool,
    /// It comes from a script, and is not written in the line.
    pub indirect: bool,
}

/// What is done to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Its name is listed, and its content is not read.
    List,
    /// It is an argument of a program that is not known.
    Mention,
    /// A program loads it for its own use, as `ssh -i` loads a key.
    Use,
    /// Its content is read.
    Read,
    /// It is created, added to or edited.
    Write,
    /// Its content is replaced.
    Overwrite,
    /// Its owner or permissions change.
    ChangeMode,
    /// It is moved away.
    Move,
    /// It is removed.
    Delete,
}

impl Effect {
    /// Whether the file is changed.
    pub fn changes(self) -> bool {
        matches!(self, Self::Write | Self::Overwrite | Self::ChangeMode | Self::Move | Self::Delete)
    }

    /// Whether the file's content may be read.
    pub fn reads(self) -> bool {
        matches!(self, Self::Mention | Self::Use | Self::Read)
    }
}

/// A part of the line that cannot be judged, or is dangerous in itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Concern {
    /// What is the matter.
    pub kind: ConcernKind,
    /// The part, as written and shortened.
    pub source: String,
}

/// What is the matter with a part of the line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConcernKind {
    /// It is not valid, or uses syntax that is not understood.
    Unparsable,
    /// The program, or the code that a shell is given, is known only at run time.
    UnknownProgram,
    /// It runs code that came from the network.
    DownloadedCode,
    /// It starts processes without end.
    ForkBomb,
    /// It runs a script or a file of statements that could not be read to its end.
    UnreadScript,
    /// It runs a file's text as if that stood in the line. The file's commands are listed.
    CodeFromFile,
}

/// The start of a text, on one line and fit to quote in a message.
pub fn excerpt(text: &str) -> String {
    const MAX: usize = 160;
    let printable = |c: char| match c {
        UNKNOWN => '…',
        c if c.is_control() => ' ',
        c => c,
    };
    let mut rest = text.chars();
    let mut start: String = rest.by_ref().take(MAX).map(printable).collect();
    if rest.next().is_some() {
        // Half a key would not be recognised by masking, so the cut falls between words.
        start.truncate(start.rfind([' ', '=', '/']).map_or(0, |gap| gap + 1));
        start.push('…');
    }
    start
}
