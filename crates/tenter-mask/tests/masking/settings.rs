//! The user's patterns and exceptions, and values from the environment.

use tenter_mask::PatternError;

use crate::fake::{assert_masks, masker};

#[test]
fn a_pattern_masks_its_match_or_its_secret_group() {
    let masker = masker().pattern("badge", r"^B-\d+$|[A-Z_]{12,}").unwrap();
    let masker = masker.pattern("pin", r"pin\s+(?<secret>\S+)").unwrap();
    assert_masks(
        &masker,
        ["a\r\n«B-12»\r\nB-12 b", "pin «1234» ok", "pin\n1234", "«LOUD_AND_CLEAR»"],
    );
}

#[test]
fn a_pattern_splits_no_character_and_masks_no_empty_match() {
    assert_masks(&masker().pattern("odd", r"(?-u:\xA9)|z*").unwrap(), ["caf«é» au lait"]);
}

#[test]
fn a_pattern_that_cannot_work_is_refused() {
    assert!(matches!(masker().pattern("a", "(").unwrap_err(), PatternError::Invalid(_)));
    assert_eq!(masker().pattern("a", r"begin\n.*").unwrap_err(), PatternError::SpansLines);
    assert!(masker().pattern("a", r"begin[^\n]*").is_ok());
}

#[test]
fn an_exception_must_cover_the_whole_value() {
    let masker = masker().except_value("hunter2").except_pattern(r"sk_test_\w+|local").unwrap();
    assert_masks(
        &masker,
        ["PASSWORD=hunter2", "PASSWORD=«hunter22»", "API_KEY=sk_test_‹a24›", "PASSWORD=«local9»"],
    );
}

#[test]
fn values_of_secret_like_variables_are_masked_anywhere() {
    let masker = masker().environment([
        ("DEPLOY_TOKEN", "plum-tree-4711"),
        ("DB_PASSWORD", "open sesame now\n"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("EDITOR", "helix-editor-25"),
        ("PWD", "/home/ada/app2"),
        ("SSH_AUTH_SOCK", "/tmp/agent.4711"),
    ]);
    assert_masks(
        &masker,
        [
            "x«plum-tree-4711»y «open sesame now»",
            "postgres helix-editor-25 /home/ada/app2 /tmp/agent.4711",
        ],
    );
}
