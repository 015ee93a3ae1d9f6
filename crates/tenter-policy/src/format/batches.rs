//! Parses a long list of rules a few at a time.
//!
//! A file hook reads the policy for every call. The TOML parser holds some twenty times a text's
//! size while it works, and a fresh process spends half its time on faulting that memory in.
//! Batches use the same few pages again.

use memchr::memmem;
use serde::Deserialize;

use super::{File, Rule};

const HEADER: &str = "\n[[rule]]";
const BATCH_BYTES: usize = 2048;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Batch {
    rule: Vec<Rule>,
}

/// The same as parsing `text` whole. `None` for a short text, and for any fault.
///
/// A header may also stand inside a multi-line string. The piece before such a cut never parses,
/// so a cut is used only once that piece has.
pub(super) fn parse(text: &str) -> Option<File> {
    let (head, mut rest) = cut(text, 0).filter(|(_, rest)| rest.len() > BATCH_BYTES)?;
    let mut rules = toml::from_str::<File>(head).ok()?.rule;
    let in_head = rules.len();
    rules.reserve(memmem::find_iter(rest.as_bytes(), HEADER).count());
    while let Some((batch, after)) = cut(rest, BATCH_BYTES)
        && let Ok(batch) = toml::from_str::<Batch>(batch)
    {
        rules.extend(batch.rule);
        rest = after;
    }
    let mut file: File = toml::from_str(&format!("{head}{rest}")).ok()?;
    rules.extend(file.rule.drain(in_head..));
    Some(File { rule: rules, ..file })
}

/// Splits before the first header past `offset`.
fn cut(text: &str, offset: usize) -> Option<(&str, &str)> {
    let header = memmem::find(text.as_bytes().get(offset..)?, HEADER.as_bytes())?;
    Some(text.split_at(offset + header))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn rules(range: std::ops::Range<usize>) -> String {
        range.map(|n| format!("[[rule]]\nname = 'r{n}'\ndecision = 'deny'\ntool = 't'\n")).collect()
    }

    fn piece() -> impl Strategy<Value = String> {
        prop_oneof![
            4 => (0..100_usize).prop_map(|count| rules(0..count)),
            1 => Just(format!("[prompt]\ncontext = '''\n{}'''\n", rules(0..90))),
            1 => Just(format!("reason = '''\n{}'''\n", rules(0..90))),
            1 => Just("[permissions]\ndefault = 'ask'\n".to_owned()),
            1 => Just("rule = []\n".to_owned()),
            1 => Just("version = 1\n".to_owned()),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 200,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn batches_never_read_a_file_differently(pieces in prop::collection::vec(piece(), 1..5)) {
            let text = pieces.concat();
            if let Some(batched) = parse(&text) {
                let whole = toml::from_str::<File>(&text).ok();
                prop_assert_eq!(format!("{:?}", Some(batched)), format!("{whole:?}"));
            }
        }
    }

    #[test]
    fn a_long_list_is_read_in_batches() {
        let file = parse(&format!("{}[audit]\nrequired = true\n", rules(0..500))).unwrap();
        assert_eq!((file.rule.len(), file.audit.required), (500, Some(true)));
    }
}
