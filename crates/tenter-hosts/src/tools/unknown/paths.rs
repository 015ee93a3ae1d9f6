//! What an unknown tool does to the paths among its arguments.

use std::borrow::Cow;

use serde_json::{Map, Value};
use tenter_hooks::ArgumentKind::{self, DeletePath, ReadPath, WritePath};

use super::file_at;
use super::words::{Words, has, plain};

/// The keys of the path that a tool acts on.
const PATH_KEYS: &str = "path paths file files filepath filepaths filename filenames relativepath \
    absolutepath fullpath pathinproject directory directories dir dirs dirpath directorypath folder \
    folders folderpath targetfile targetfiles targetfilepath targetdir targetdirectory notebookpath \
    targetnotebook";
const SOURCE_KEYS: &str = "source src from sourcepath oldpath";
const DESTINATION_KEYS: &str = "destination dest dst to target destinationpath targetpath newpath";
/// With one of these, a path is written to, whatever the tool is called.
const CONTENT_KEYS: &str =
    "content contents filetext newstring newstr newtext newcode codeedit edits";
/// With one of these, a path is in a service and not on this machine.
const SERVICE_KEYS: &str =
    "owner repo repository bucket method host hostname projectid containerid";
const ADDRESS_KEYS: &str = "url uri endpoint";
/// One tool for several jobs is told here which to do.
const OPERATION_KEYS: &str = "action operation op command mode tool toolname";

// The first and the last word of any other key, as in `output_path`.
const OUTPUTS: &str = "output out destination dest dst save export";
const EXCLUSIONS: &str = "exclude excluded ignore ignored skip";
const FILES: &str = "path paths file files filename filepath";

// Words in a tool's name.
const DELETES: &str = "delete remove rm rmdir rmtree unlink trash erase wipe";
const MOVES: &str = "move mv rename";
const COPIES: &str = "copy cp";
const WRITES: &str = "write edit create update save append replace insert patch overwrite put \
    modify truncate touch mkdir";
const LISTS: &str = "list ls tree stat info exists glob";

/// A longer text is content, whatever its key says.
const MAX_PATH_BYTES: usize = 1024;

/// What the other keys of an object say about its paths.
#[derive(Clone, Copy)]
pub(super) struct Neighbours {
    service: bool,
    address: bool,
    content: bool,
}

impl Neighbours {
    pub(super) fn of(fields: &Map<String, Value>) -> Self {
        let is_local = |field: &Value| field.as_str().and_then(file_at).is_some();
        let under = |keys| fields.iter().filter(move |(key, _)| has(keys, &plain(key)));
        Self {
            service: under(SERVICE_KEYS).next().is_some(),
            address: under(ADDRESS_KEYS).any(|(_, field)| !is_local(field)),
            content: under(CONTENT_KEYS).next().is_some(),
        }
    }
}

/// The tool's name, and the change that an argument such as `"action": "delete"` asks for.
pub(super) fn with_operation<'n>(name: &'n Words, fields: &Map<String, Value>) -> Cow<'n, Words> {
    let named = fields.iter().filter(|(key, _)| has(OPERATION_KEYS, &plain(key)));
    let is_a_name = |text: &&str| text.len() <= MAX_PATH_BYTES && !text.contains(' ');
    let mut name = Cow::Borrowed(name);
    for operation in named.filter_map(|(_, field)| field.as_str()).filter(is_a_name).map(Words::of)
    {
        for (list, verb) in [(DELETES, "delete"), (MOVES, "move"), (WRITES, "write")] {
            if operation.include(list) && !name.include(verb) {
                name.to_mut().0.push(verb.to_owned());
            }
        }
    }
    name
}

/// What the tool `name` does to a path under `key`. `None` if that is no path on this machine.
pub(super) fn kind(name: &Words, key: &Words, neighbours: Neighbours) -> Option<ArgumentKind> {
    let plain = key.0.concat();
    let (moves, downloads) = (name.include(MOVES), name.include("download"));
    let is_path = has(PATH_KEYS, &plain)
        || (plain == "targetpath" && !moves)
        || (has("target targets", &plain) && (name.include(DELETES) || name.include(FILES)));
    let is_source = is_path || has(SOURCE_KEYS, &plain);
    let names_a_file = key.end_with(FILES) && !key.start_with(EXCLUSIONS);
    let is_output = names_a_file && key.start_with(OUTPUTS);
    let is_destination = has(DESTINATION_KEYS, &plain);
    Some(match () {
        // A transfer has one end on this machine.
        () if downloads && (is_output || is_destination || plain == "localpath") => WritePath,
        () if downloads && is_path && !neighbours.service => WritePath,
        () if name.include("upload attach") && (is_source || plain == "localpath") => ReadPath,
        () if neighbours.service || (neighbours.address && !is_output) => return None,
        () if is_output || (is_destination && (moves || name.include(COPIES))) => WritePath,
        () if is_source && moves => DeletePath,
        () if is_source && name.include(COPIES) => ReadPath,
        () if is_path => return kind_by_name(name, neighbours.content),
        // It may be a template or the project's root, which no word in the name is about.
        () if names_a_file => ReadPath,
        () => return None,
    })
}

/// The same for a `file:` address, under a key that would hold no plain path.
pub(super) fn kind_of_address(name: &Words, key: &Words) -> Option<ArgumentKind> {
    if has("uri uris fileuri", &key.0.concat()) {
        return kind_by_name(name, false);
    }
    key.end_with("uri uris url urls href").then_some(ReadPath)
}

fn kind_by_name(name: &Words, has_content: bool) -> Option<ArgumentKind> {
    if name.include(DELETES) {
        Some(DeletePath)
    } else if name.include(WRITES) || has_content {
        Some(WritePath)
    } else {
        (!name.include(LISTS)).then_some(ReadPath)
    }
}

pub(super) fn could_be_path(text: &str) -> bool {
    text.len() <= MAX_PATH_BYTES && !text.contains('\n') && !text.contains("://")
}
