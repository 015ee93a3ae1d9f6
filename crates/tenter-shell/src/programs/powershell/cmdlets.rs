//! Cmdlets, as the POSIX commands that do the same.

use crate::Value;
use crate::value::listed;

/// The names of a cmdlet in lower case, its counterpart, and how many paths it takes by position.
const COUNTERPARTS: [(&str, &str, usize); 15] = [
    ("remove-item ri rm del erase rd rmdir", "rm", usize::MAX),
    ("copy-item cpi cp copy", "cp", usize::MAX),
    ("move-item mi mv move rename-item rni ren", "mv", usize::MAX),
    ("get-content gc cat type import-csv import-clixml format-hex", "cat", usize::MAX),
    ("set-content sc out-file tee-object tee export-csv export-clixml clear-content clc", "tee", 1),
    ("add-content ac", "tee -a", 1),
    ("new-item ni", "touch", 1),
    ("mkdir md", "mkdir", usize::MAX),
    ("set-location sl cd chdir push-location pushd", "cd", 1),
    ("pop-location popd", "popd", 0),
    ("get-childitem gci ls dir get-item gi test-path resolve-path", "ls", usize::MAX),
    ("select-string sls", "grep", usize::MAX),
    ("write-output write echo write-host", "echo", usize::MAX),
    ("get-location gl pwd", "pwd", 0),
    ("invoke-webrequest iwr invoke-restmethod irm start-bitstransfer", "curl", 1),
];
/// Parameters whose value is neither a path nor a pattern.
const OTHER_VALUED: &str = "-value -encoding -erroraction -ea -itemtype -type -filter -include -exclude -totalcount \
    -tail -head -first -last -depth -method -headers -body -contenttype -inputobject -foregroundcolor -context";

/// The POSIX command line that has the effect of this cmdlet, if it is a known one.
pub(super) fn counterpart(name: &str, arguments: &[Value]) -> Option<Vec<Value>> {
    let &(_, command, most) = COUNTERPARTS.iter().find(|(names, ..)| listed(names, name))?;
    let mut words: Vec<Value> = command.split(' ').map(Value::from).collect();
    let (mut first, mut positional, mut last) = (Vec::new(), Vec::new(), Vec::new());
    let mut rest = arguments.iter();
    while let Some(argument) = rest.next() {
        let text = argument.text();
        if !text.starts_with('-') && !listed("/s /S /q /Q /f /F", text) {
            positional.push(argument.clone());
            continue;
        }
        let (parameter, attached) =
            text.split_once(':').map_or((text, None), |(name, value)| (name, Some(value)));
        let parameter = parameter.to_ascii_lowercase();
        // Any start of a parameter's name will do.
        let is = |names: &str| {
            parameter.len() > 1 && names.split_whitespace().any(|name| name.starts_with(&parameter))
        };
        let mut value =
            || attached.map(|value| argument.derive(value)).or_else(|| rest.next().cloned());
        if is("-recurse -rf -fr") || parameter == "/s" {
            words.push("-r".into());
        } else if is("-append") {
            words.push("-a".into());
        } else if is("-whatif") && attached.is_none() {
            return Some(vec!["true".into()]);
        } else if is("-force") {
            continue;
        } else if is("-pattern") && command == "grep" {
            words.extend(["-e".into()].into_iter().chain(value()));
        } else if is("-path -literalpath -lp -pspath -filepath -uri -source -name") {
            first.extend(value());
        } else if is("-outfile -infile") || (is("-destination") && command == "curl") {
            words.extend(
                [if is("-infile") { "-T" } else { "-o" }.into()].into_iter().chain(value()),
            );
        } else if is("-destination -newname") {
            last.extend(value());
        } else if is(OTHER_VALUED) {
            value();
        }
    }
    positional.truncate(most.saturating_sub(first.len()));
    let as_path = |path: Value| {
        let mut path = path.derive(&path.text().replace('\\', "/"));
        path.glob |= path.text().contains(['*', '?']);
        path
    };
    let operands = first.into_iter().chain(positional).chain(last);
    if command == "echo" {
        words.extend(operands);
    } else {
        words.extend(["--".into()].into_iter().chain(operands.map(as_path)));
    }
    Some(words)
}
