//! Private keys, as files hold them and as tools show them.

use crate::fake::{assert_masks, masker};

fn armour(edge: &str, label: &str) -> String {
    format!("-----{edge} {label}-----")
}

fn key(label: &str, body: &[&str]) -> Vec<String> {
    let body = body.iter().map(|line| (*line).to_owned());
    [armour("BEGIN", label)].into_iter().chain(body).chain([armour("END", label)]).collect()
}

fn rsa() -> Vec<String> {
    key("RSA PRIVATE KEY", &["«M‹b63›»", "«a‹b63›»", "«Zz‹b8›==»"])
}

fn shown(line: impl Fn(usize, &str) -> String) -> String {
    rsa().iter().enumerate().map(|(index, text)| line(index + 1, text) + "\n").collect()
}

pub(crate) fn cases() -> Vec<String> {
    let (begin, end) = (armour("BEGIN", "PRIVATE KEY"), armour("END", "PRIVATE KEY"));
    vec![
        shown(|_, line| line.to_owned()),
        shown(|_, line| format!("{line}\r")),
        shown(|_, line| format!("    {line}")),
        shown(|_, line| format!("+{line}")),
        shown(|_, line| format!("# {line}")),
        shown(|_, line| format!("  \"{line}\\n\" +")),
        shown(|_, line| format!("\x1b[32m{line}\x1b[0m")),
        shown(|number, line| format!("{number}. {line}")),
        shown(|number, line| format!("{number:6}\t{line}")),
        shown(|number, line| format!("deploy/keys/id_rsa-{number}-{line}")),
        key("OPENSSH PRIVATE KEY", &["«b‹b69›»", "«Q‹b30›=»"]).join("\n"),
        key(
            "RSA PRIVATE KEY",
            &["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,‹x32›", "", "«k‹b63›»"],
        )
        .join("\n"),
        key("PGP PRIVATE KEY BLOCK", &["Version: 2", "", "«l‹b63›»", "«Zq‹b6›»", "«=Xq‹b2›»"])
            .join("\n"),
        "Private-Lines: 2\n«A‹b63›»\n«q‹b23›»\nComment: ada".to_owned(),
        format!(r#"{{"private_key": "{begin}\n«M‹b63›\n‹b64›\nZz‹b5›=»\n{end}\n", "a": 1}}"#),
        format!("KEY={begin} «M‹b63› ‹b64› Zz‹b5›=» {end}"),
        // Cut off at either end.
        format!("{begin}\n«M‹b63›»\n«a‹b20›»\n\n(output truncated)\nq‹b63›"),
        format!(r#""{begin}\n«M‹b63›\nq‹b9›»"#),
        format!("$ tail id_rsa\n«a‹b63›»\n«b‹b63›»\n«Zz‹b8›==»\n{end}"),
        format!("«a‹b63›»\n«Zz‹b8›==»\n{end} «q‹b63›»\n"),
        // Not private, or not a key.
        key("CERTIFICATE", &["M‹b63›", "‹b64›"]).join("\n"),
        key("PUBLIC KEY", &["M‹b63›", "‹b64›"]).join("\n"),
        key("PRIVATE KEY", &["..."]).join("\n"),
        format!("if line == \"{begin}\" {{\n    return parse_traditional_key(line);\n}}"),
    ]
}

#[test]
fn the_body_is_masked_and_what_surrounds_it_stays() {
    assert_masks(&masker(), cases().iter().map(String::as_str));
}
