//! Markers, and the key behind them.

use std::path::Path;
use std::{fs, thread};

use tenter_hooks::Redact;
use tenter_mask::Masker;

use crate::fake::{masker, text};

fn marker_under(folder: &Path) -> String {
    masker().key_folder(folder).redact(&text("ghp_‹a36›")).text.into_owned()
}

#[test]
fn a_marker_names_its_kind_and_needs_no_escaping() {
    let data = tempfile::tempdir().unwrap();
    let marker = marker_under(data.path());
    let digits = marker.strip_prefix("MASKED_GITHUB_TOKEN_").unwrap();
    assert!(digits.len() == 16 && digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
}

#[test]
fn equal_values_have_equal_markers_wherever_they_are() {
    let masker = masker();
    let token = text("ghp_‹a36›");
    let text = format!("PASSWORD=hunter2 pg://a:hunter2@b PASSWORD=hunter3 {token} TOKEN={token}");
    let masked = masker.redact(&text).text;
    let markers: Vec<_> = masker.issued_markers(&masked).collect();
    assert_eq!(markers[0], markers[1]);
    assert_ne!(markers[0], markers[2]);
    assert_eq!(markers[3], markers[4]);
}

#[test]
fn only_a_marker_made_under_this_key_counts_as_issued() {
    let (ours, theirs) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (issued, foreign) = (marker_under(ours.path()), marker_under(theirs.path()));
    let text = format!("{foreign} MASKED_SECRET_0123456789abcdef MASKED_ x{issued}0");
    let later = Masker::new().key_folder(ours.path());
    assert_eq!(later.issued_markers(&text).collect::<Vec<_>>(), [issued]);
}

#[test]
fn the_key_is_made_on_first_need_and_is_private() {
    let home = tempfile::tempdir().unwrap();
    let data = home.path().join("data");
    let masker = masker().key_folder(&data);
    assert_eq!(masker.redact("nothing here").secrets, 0);
    assert_eq!(masker.issued_markers("nor here").count(), 0);
    assert!(!data.exists());

    masker.ensure_key();
    let key = fs::metadata(data.join("mask.key")).unwrap();
    assert!(key.is_file());
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&key) & 0o777, 0o600);
}

#[test]
fn racing_maskers_agree_on_one_key() {
    let data = tempfile::tempdir().unwrap();
    let markers = thread::scope(|scope| {
        let racers = [(); 16].map(|()| scope.spawn(|| marker_under(data.path())));
        racers.map(|racer| racer.join().unwrap())
    });
    assert!(markers.iter().all(|marker| *marker == markers[0]));
    assert_eq!(fs::read_dir(data.path()).unwrap().count(), 1);
}

#[test]
fn an_empty_key_file_is_replaced() {
    let data = tempfile::tempdir().unwrap();
    fs::write(data.path().join("mask.key"), "").unwrap();
    let marker = marker_under(data.path());
    let text = format!("{marker} MASKED_SECRET_0123456789abcdef");
    assert_eq!(
        masker().key_folder(data.path()).issued_markers(&text).collect::<Vec<_>>(),
        [marker]
    );
}

#[test]
fn masking_works_where_no_key_can_be_kept() {
    let data = tempfile::tempdir().unwrap();
    let damaged = data.path().join("mask.key");
    fs::write(&damaged, "damaged").unwrap();
    for folder in [data.path(), &damaged.join("below a file")] {
        let marker = marker_under(folder);
        assert!(marker.starts_with("MASKED_"));
        assert_eq!(marker, marker_under(folder));
        let masker = Masker::new().key_folder(folder);
        assert!(masker.check_key().unwrap_err().to_string().contains("mask.key"));
        assert_eq!(masker.issued_markers("MASKED_SECRET_0123456789abcdef").count(), 1);
    }
    assert_eq!(fs::read(damaged).unwrap(), b"damaged");
}

#[test]
fn a_marker_after_a_cut_off_colour_code_is_no_cue() {
    let masked = text("\x1b[MASKED_SECRET_0123456789abcdef ‹a36›");
    assert_eq!(masker().redact(&masked).text, masked);
}
