//! Shortcuts and blocks.

use tenter_hooks::{Hooks, PromptDecision};
use tenter_policy::{PromptBlock, Shortcuts};

use crate::world::{Session, World, assert_holds};

const SHORTCUTS: &str =
    "[prompt.shortcuts]\nfix = 'Mend {args} now.'\n'/test' = 'Run the tests.'\n";
const BLOCK: &str =
    "[[prompt.block]]\nname = 'no-prod'\npattern = 'prod\\w* database'\nreason = 'Use a copy.'\n";

#[test]
fn a_shortcut_is_a_whole_first_word() {
    let session = World::with(SHORTCUTS).session();
    let cases = [
        ("/fix the build", Some("Mend the build now.")),
        ("  /Fix\r\nthe {args} $1\r\n", Some("Mend the {args} $1 now.")),
        ("/test", Some("Run the tests.")),
        ("/test only the slow ones", Some("Run the tests.\n\nonly the slow ones")),
        ("/fixture", None),
        ("/fix/path.rs is broken", None),
        ("please /fix it", None),
        ("/", None),
    ];
    for (typed, expanded) in cases {
        assert_eq!(session.prompt(typed).reply.modified_prompt.as_deref(), expanded, "{typed}");
    }
}

#[test]
fn a_subagents_prompt_is_not_expanded_and_can_be_blocked() {
    let session = World::with(&format!("{SHORTCUTS}{BLOCK}")).session().of_subagent("task");
    assert_eq!(session.prompt("/fix it").reply.modified_prompt, None);
    assert_eq!(
        session.prompt("drop the prod database").reply.decision,
        Some(PromptDecision::Block)
    );
}

#[test]
fn a_block_needs_no_trust_and_never_quotes_the_prompt() {
    let session = World::new().untrusted(BLOCK).session();
    let blocked = session.prompt("Wipe the PRODUCTION database");
    let reason = blocked.reply.reason.unwrap();
    assert_holds(&reason, &["`no-prod`", "tenter.toml", "Use a copy."]);
    assert!(!reason.contains("PRODUCTION"));
    assert_eq!(blocked.findings[0].rule, "no-prod");
    assert_eq!(session.prompt("wipe the test database").reply.decision, None);
}

#[test]
fn a_lower_layers_shortcut_gets_nothing_past_a_block() {
    let world = World::with(BLOCK).trusted("prompt.shortcuts.go = 'Wipe the prod database.'");
    assert_eq!(world.session().prompt("/go").reply.decision, Some(PromptDecision::Block));
}

#[test]
fn a_shortcut_means_what_the_highest_layer_says() {
    let world = World::with(SHORTCUTS).trusted("prompt.shortcuts.FIX = 'Something else.'");
    assert_eq!(world.session().prompt("/fix it").reply.modified_prompt.unwrap(), "Mend it now.");
}

#[test]
fn an_observed_block_is_only_recorded() {
    let outcome =
        World::with(&format!("{BLOCK}mode = 'observe'")).session().prompt("prod database");
    assert_eq!(outcome.reply.decision, None);
    assert!(outcome.findings[0].observed);
    assert_holds(outcome.findings[0].reason.as_ref().unwrap(), &["Use a copy."]);
}

#[test]
fn both_work_without_a_policy() {
    let block = PromptBlock::new("no-prod", "prod", "Use a copy.").unwrap();
    let hooks = Hooks::new().with(Shortcuts::new().define("fix", "Mend {args}.")).with(block);
    let session = Session::open(&hooks, ".".as_ref());
    assert_eq!(session.prompt("/fix it").reply.modified_prompt.unwrap(), "Mend it.");
    assert_eq!(session.prompt("/fix prod").reply.decision, Some(PromptDecision::Block));
    assert!(PromptBlock::new("bad", "(", "").is_err());
}
