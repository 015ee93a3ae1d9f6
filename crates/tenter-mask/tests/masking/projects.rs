//! A project's own secrets: those in its files, and those that were masked in it before.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use tempfile::TempDir;
use tenter_hooks::Redact;
use tenter_mask::Masker;

use crate::fake::{masker, text, without_markers};

struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write(".git/HEAD", "");
        project
    }

    fn root(&self) -> PathBuf {
        self.0.path().join("corner-shop-2031")
    }

    fn data(&self) -> PathBuf {
        self.0.path().join("data")
    }

    fn store(&self) -> PathBuf {
        fs::read_dir(self.data().join("masked")).unwrap().next().unwrap().unwrap().path()
    }

    fn write(&self, name: &str, content: &str) {
        let file = self.root().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    /// A masker that shares only files with the others, as one in a new process does.
    fn masker(&self) -> Masker {
        masker().key_folder(self.data()).project(self.root(), self.root())
    }

    fn mask(&self, text: &str) -> String {
        shown(&self.masker(), text)
    }
}

fn shown(masker: &Masker, text: &str) -> String {
    without_markers(&masker.redact(text).text)
}

fn all_bytes(path: &Path) -> Vec<u8> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| all_bytes(&entry.unwrap().path())).collect(),
        Err(_) => fs::read(path).unwrap(),
    }
}

#[test]
fn a_value_from_an_env_file_is_masked_bare_in_a_table_and_glued_to_a_word() {
    let (project, value) = (Project::new(), text("‹a20›"));
    project.write(".env", &format!("PORT=3000\nDB_PASSWORD={value}\n"));
    let output = format!("{value}\n| db | {value} | 3000 |\nyes{value}no");
    assert_eq!(project.mask(&output), "█\n| db | █ | 3000 |\nyes█no");
}

#[test]
fn an_env_file_is_read_as_people_write_it() {
    let random = text("‹a24›");
    for (content, value) in [
        ("\u{feff}DB_PASSWORD=hunter22\r\nA=1\r\n", "hunter22"),
        ("export DB_PASSWORD = 'a;b=c d#9!' # old", "a;b=c d#9!"),
        ("DB_PASSWORD=hunter#22 # old", "hunter#22"),
        ("# DB_PASSWORD=hunter22", "hunter22"),
        ("DB_PASSWORD=\"correct horse battery\"", "correct horse battery"),
        ("DATABASE_URL=postgres://app:hunter22@db/app", "hunter22"),
        (&format!("MAILER={random}"), &random),
    ] {
        let project = Project::new();
        project.write(".env", content);
        assert_eq!(project.mask(&format!("got {value} back")), "got █ back", "{content}");
    }
}

#[test]
fn the_kin_of_env_files_are_read_and_templates_are_not() {
    let read = ".env.local prod.env .envrc .dev.vars .npmrc prod.tfvars api/.env apps/web/.env";
    let unread = ".env.example .env.local.dist notes.txt node_modules/.env a/b/.env";
    for (names, expected) in [(read, "█"), (unread, "hunter22")] {
        for name in names.split(' ') {
            let project = Project::new();
            project.write(name, "password=\"hunter22\"\n");
            assert_eq!(project.mask("hunter22"), expected, "{name}");
        }
    }
}

#[test]
fn the_env_file_of_a_deep_working_folder_is_read() {
    let project = Project::new();
    project.write("a/b/.env", "DB_PASSWORD=hunter22");
    let masker = project.masker().project(project.root(), project.root().join("a/b/c"));
    assert_eq!(shown(&masker, "hunter22"), "█");
}

#[test]
fn defaults_words_names_and_ids_in_an_env_file_are_left_elsewhere() {
    let (project, id) = (Project::new(), text("‹a24›"));
    let values =
        ["postgres", "minioadmin", "application", "12345678", "shop_dev2", "corner-shop-2031"];
    let passwords = values.map(|value| format!("DB_PASSWORD={value}\n")).concat();
    let others = format!("DB_USER=shop_dev2\nHOST=localhost\nSITE_ID={id}\nNEXT_PUBLIC_MAP={id}\n");
    project.write(".env", &(passwords + &others));
    let output = format!("{} localhost {id}", values.join(" "));
    assert_eq!(project.mask(&output), output);
}

#[cfg(unix)]
#[test]
fn an_env_file_that_is_a_named_pipe_is_not_opened() {
    let project = Project::new();
    let made = std::process::Command::new("mkfifo").arg(project.root().join(".env")).status();
    assert!(made.unwrap().success());
    assert_eq!(project.mask("PASSWORD=hunter22"), "PASSWORD=█");
}

#[test]
fn a_value_that_was_masked_once_is_masked_by_later_processes_and_is_not_stored() {
    for case in ["‹a12›", "‹x32›", "‹b43›=", "Tr0ub4dor&3", "Swordfish2031"] {
        let (project, value) = (Project::new(), text(case));
        let first = project.masker().redact(&format!("PASSWORD={value}")).text.into_owned();
        assert_eq!(project.mask(&format!("{value} x{value}9 |{value}|")), "█ x█9 |█|");
        assert!(project.masker().redact(&value).text.ends_with(&first[first.len() - 16..]));
        let stored = all_bytes(&project.data());
        assert!(!value.as_bytes().windows(6).any(|part| stored.windows(6).any(|at| at == part)));
    }
}

#[test]
fn what_is_learned_stays_in_its_project_and_yields_to_an_exception() {
    let (project, value) = (Project::new(), text("‹a20›"));
    project.mask(&format!("PASSWORD={value}"));
    assert_eq!(shown(&project.masker().project("/other", "/other"), &value), value);
    assert_eq!(shown(&project.masker().except_value(&value), &value), value);
}

#[test]
fn a_word_an_identifier_or_an_id_near_a_keyword_is_not_learned() {
    let (project, commit) = (Project::new(), text("‹x40›"));
    let names = ["swordfish", "utf8mb4_unicode_ci", "sha256Digest", "my-app-v2", "base64url"];
    for name in names {
        assert_eq!(project.mask(&format!("PASSWORD={name}")), "PASSWORD=█");
        assert_eq!(project.mask(name), name);
    }
    assert_eq!(project.mask(&format!("sentry release: {commit}")), "sentry release: █");
    assert_eq!(project.mask(&commit), commit);
}

#[test]
fn one_pass_masks_the_places_before_the_one_that_names_the_value() {
    for gap in [1, 20_000] {
        let (project, value) = (Project::new(), text("‹a20›"));
        let output = format!("{value}\n{}PASSWORD={value}\n", "filler\n".repeat(gap));
        let once = project.masker().redact(&output).text.into_owned();
        assert!(!once.contains(&value));
        assert_eq!(project.masker().redact(&once).secrets, 0);
    }
}

#[test]
fn a_stream_masks_known_values_that_arrive_letter_by_letter() {
    let (project, value) = (Project::new(), text("‹a20›"));
    project.write(".env", "PASSPHRASE='correct horse battery'");
    let mut stream = project.masker().stream();
    let output = format!("PASSWORD={value}\nso yes{value} and correct horse battery too\n");
    let masked: String = output.split_inclusive(|_| true).map(|one| stream.push(one)).collect();
    assert_eq!(without_markers(&masked), "PASSWORD=█\nso yes█ and █ too\n");
}

#[test]
fn a_running_masker_sees_new_files_and_what_others_learn() {
    let (project, value) = (Project::new(), text("‹a20›"));
    let (running, output) = (project.masker(), format!("hunter22 {value}"));
    assert_eq!(shown(&running, &output), output);
    // Longer than the resolution of file times, and than the masker trusts what it has read.
    let pause = || thread::sleep(Duration::from_millis(20));
    pause();
    project.write(".env", "DB_PASSWORD=hunter22");
    project.mask(&format!("PASSWORD={value}"));
    pause();
    assert_eq!(shown(&running, &output), "█ █");
}

#[test]
fn racing_processes_lose_nothing() {
    let project = Project::new();
    let values: Vec<_> = (20..36).map(|length| text(&format!("‹a{length}›"))).collect();
    thread::scope(|scope| {
        for value in &values {
            scope.spawn(|| project.mask(&["PASSWORD=", value].concat()));
        }
    });
    assert_eq!(project.mask(&values.join(" ")), ["█"; 16].join(" "));
}

#[test]
fn where_nothing_can_be_written_a_process_still_learns() {
    let (project, value) = (Project::new(), text("‹a20›"));
    for blocked in [project.data(), project.data().join("masked")] {
        fs::create_dir_all(blocked.parent().unwrap()).unwrap();
        fs::write(&blocked, "a file in the folder's place").unwrap();
        let masker = project.masker();
        assert_eq!(shown(&masker, &format!("PASSWORD={value}")), "PASSWORD=█");
        assert_eq!(shown(&masker, &value), "█");
        fs::remove_file(blocked).unwrap();
    }
}

#[test]
fn expired_damaged_and_newer_lines_are_ignored() {
    let (project, value) = (Project::new(), text("‹a20›"));
    project.mask(&format!("PASSWORD={value}"));
    let line = fs::read_to_string(project.store()).unwrap();
    let fingerprint = line.splitn(3, ' ').nth(2).unwrap();
    let newer = line.replacen('1', "2", 1);
    fs::write(project.store(), format!("1 5 {fingerprint}{newer}\n1 ffffffffffff 0 0 0\n1 é"))
        .unwrap();
    assert_eq!(project.mask(&value), value);
    project.mask(&format!("PASSWORD={value}"));
    assert_eq!(project.mask(&value), "█");
}

#[test]
fn the_store_is_bounded_and_keeps_the_newest() {
    let (project, random) = (Project::new(), text("‹a60000›"));
    let values: Vec<_> = (0..3000).map(|index| &random[20 * index..][..20]).collect();
    for hundred in values.chunks(100) {
        project.mask(&format!("PASSWORD={}", hundred.join("\nPASSWORD=")));
    }
    assert!(fs::metadata(project.store()).unwrap().len() < 100_000);
    assert_eq!(project.mask(&[values[0], values[2999]].join(" ")), format!("{} █", values[0]));
}

#[test]
fn the_file_of_a_project_that_is_no_longer_used_is_removed() {
    let (project, secret) = (Project::new(), text("PASSWORD=‹a20›"));
    project.mask(&secret);
    let old = project.store();
    fs::File::options()
        .write(true)
        .open(&old)
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
    project.masker().project("/other", "/other").redact(&secret);
    assert!(!old.exists());
}

#[test]
fn a_lone_value_is_masked_if_the_command_asks_for_a_secret() {
    let output = text("‹a24›\n\"‹a12›\"\napi-0\n/run/app\n‹x40›\ndone in 3s\n");
    let rest = output.splitn(3, '\n').nth(2).unwrap();
    for command in [
        "kubectl exec api-0 -- printenv DB_PASSWORD",
        "ssh web 'echo $API_TOKEN'",
        "heroku config:get SECRET_KEY_BASE",
        "vault kv get -field=password kv/db",
        "cat /run/secrets/db",
    ] {
        assert_eq!(shown(&masker().output_of(command), &output), format!("█\n\"█\"\n{rest}"));
    }
    for command in ["printenv BUILD_ID", "grep -rl password .", "cat src/auth.ts"] {
        assert_eq!(shown(&masker().output_of(command), &output), output);
    }
}

#[test]
fn secret_files_are_read_in_folders_of_settings() {
    let value = text("‹x32›");
    for (file, content, expected) in [
        ("backend/config/.env", "AUTH_SECRET=@", "█"),
        (".streamlit/secrets.toml", "password = \"@\"", "█"),
        ("config/master.key", "@\r\n", "█"),
        ("apps/shop/config/credentials/production.key", "@\n", "█"),
        (".mcp.json", r#"{"mcpServers":{"a":{"env":{"API_KEY":"@"}}}}"#, "█"),
        (".cursor/mcp.json", r#"{"env":{"API_KEY":"@"}}"#, "█"),
        ("config/cache.key", "@", &value),
        ("node_modules/config/.env", "AUTH_SECRET=@", &value),
    ] {
        let project = Project::new();
        project.write(file, &content.replace('@', &value));
        assert_eq!(project.mask(&format!("got {value}")), format!("got {expected}"), "{file}");
    }
}

#[test]
fn a_default_inside_a_reference_is_known() {
    let value = text("‹a18›");
    for reference in ["${OTHER:-@}", "\"${OTHER-@}\"", "${OTHER:=@}", "${A:-${B:-@}}"] {
        let project = Project::new();
        let line = format!("DB_PASS={}", reference.replace('@', &value));
        project.write(".env", &format!("{line}\nPASSWORD=${{A:-postgres}}\n"));
        assert_eq!(project.mask(&format!("got {value} postgres")), "got █ postgres", "{line}");
    }
}
