//! The files in which users of `psql` keep services, passwords and certificates.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Parameters, unusable};
use crate::Error;

/// Where Debian's build of libpq looks when `PGSYSCONFDIR` is not set.
const SYSTEM_FOLDER: &str = "/etc/postgresql-common";

pub(super) struct UserFiles {
    services: Vec<PathBuf>,
    passwords: Option<PathBuf>,
    certificates: Option<PathBuf>,
}

impl UserFiles {
    pub(super) fn find(variable: impl Fn(&str) -> Option<String>) -> Self {
        let path = |name| variable(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let (home, passwords, certificates) = if cfg!(windows) {
            (path("APPDATA").map(|data| data.join("postgresql")), "pgpass.conf", "")
        } else {
            (path("HOME"), ".pgpass", ".postgresql")
        };
        let at_home = |name| home.as_ref().map(|home| home.join(name));
        let own = path("PGSERVICEFILE").or_else(|| at_home(".pg_service.conf"));
        let system = path("PGSYSCONFDIR").unwrap_or(SYSTEM_FOLDER.into()).join("pg_service.conf");
        Self {
            services: own.into_iter().chain([system]).collect(),
            passwords: at_home(passwords),
            certificates: at_home(certificates),
        }
    }

    /// The parameters of a service, from the first file that has it.
    pub(super) fn service(&self, name: &str) -> Result<Parameters, Error> {
        for file in &self.services {
            if let Some(parameters) = section(file, &read(file)?, name)? {
                return Ok(parameters);
            }
        }
        let files: Vec<_> = self.services.iter().map(|file| file.display().to_string()).collect();
        Err(unusable(format!("there is no service `{name}` in {}", files.join(" or "))))
    }

    /// The file `name` among the user's certificates, if it is there.
    pub(super) fn certificate(&self, name: &str) -> Option<String> {
        let file = self.certificates.as_ref()?.join(name);
        file.is_file().then(|| file.to_string_lossy().into_owned())
    }

    /// The password file that `passfile` names, or else the usual one.
    pub(super) fn passwords(&self, passfile: Option<&str>) -> Passwords {
        let Some(file) = passfile.map(Path::new).or(self.passwords.as_deref()) else {
            return Passwords::default();
        };
        let text = if is_open_to_others(file) {
            Err(unusable(format!("others may read {}; run `chmod 600` on it", file.display())))
        } else {
            read(file)
        };
        // As with `psql`, the server may not ask for a password at all.
        Passwords(text.inspect_err(|error| tracing::warn!("{error}")).unwrap_or_default())
    }
}

/// Lines of `host:port:database:user:password`.
#[derive(Default)]
pub(super) struct Passwords(String);

impl Passwords {
    /// That of the first line whose first four fields are each `*` or as `wanted`.
    pub(super) fn find(&self, wanted: [&str; 4]) -> Option<String> {
        self.0.lines().filter(|line| !line.starts_with('#')).find_map(|mut line| {
            for wanted in wanted {
                let (field, rest) = first_field(line);
                if !line.starts_with("*:") && field != wanted {
                    return None;
                }
                line = rest?;
            }
            Some(first_field(line).0)
        })
    }
}

/// The text up to a colon that no backslash protects, and what follows that colon.
fn first_field(line: &str) -> (String, Option<&str>) {
    let (mut characters, mut field) = (line.chars(), String::new());
    while let Some(character) = characters.next() {
        match character {
            ':' => return (field, Some(characters.as_str())),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            other => field.push(other),
        }
    }
    (field, None)
}

fn section(file: &Path, text: &str, name: &str) -> Result<Option<Parameters>, Error> {
    let header = format!("[{name}]");
    let mut lines = text.lines().map(str::trim).zip(1..);
    if !lines.any(|(line, _)| line.starts_with(&header)) {
        return Ok(None);
    }
    let mut parameters = Parameters::default();
    let lines = lines.take_while(|(line, _)| !line.starts_with('['));
    let lines: Vec<_> =
        lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).collect();
    // As in libpq, the first of two values counts.
    for (line, number) in lines.into_iter().rev() {
        let pair = line.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
        let Some((name, value)) = pair.filter(|(name, _)| Parameters::knows(name)) else {
            return Err(unusable(format!("line {number} of {} is no parameter", file.display())));
        };
        parameters.set(name, value.to_owned())?;
    }
    Ok(Some(parameters))
}

/// Empty if there is no such file.
fn read(file: &Path) -> Result<String, Error> {
    match fs::read(file) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(unusable(format!("{}: {error}", file.display()))),
    }
}

#[cfg(unix)]
fn is_open_to_others(file: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(file).is_ok_and(|file| file.is_file() && file.mode() & 0o077 != 0)
}

#[cfg(not(unix))]
fn is_open_to_others(_: &Path) -> bool {
    false
}
