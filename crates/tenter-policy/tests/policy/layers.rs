//! No layer loosens one above it, and a project's file counts in full only once it is trusted.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tenter_hooks::Decision::{Allow, Ask, Deny};
use tenter_hooks::{AuditTerms, ErrorOccurred, Hooks, PolicySource};
use tenter_policy::{Places, Policy};

use crate::permissions::{command_lines, defaults, rules};
use crate::world::{Session, World, assert_holds, fake_token, rule};

const RESET: &str = "git reset --hard";

/// A world for each pair of layers, with these files as the upper and the lower.
fn each_pair(upper: &str, lower: &str) -> Vec<World> {
    let layers = [World::organisation, World::named, World::user, World::trusted];
    let pairs = (0..4).flat_map(|high| (high + 1..4).map(move |low| (high, low)));
    pairs.map(|(high, low)| layers[low](layers[high](World::new(), upper), lower)).collect()
}

fn reset_rule(level: &str) -> String {
    format!("guard.rules.git.reset-hard = '{level}'\n")
}

fn masks(world: &World) -> bool {
    world.session().shown(&fake_token()) != fake_token()
}

#[test]
fn with_no_file_the_guard_masking_and_the_log_are_on_and_nothing_else() {
    let world = World::new();
    assert_eq!([world.decide(RESET), world.decide("ls")], [Some(Deny), None]);
    assert!(masks(&world));
    let settings = world.settings();
    assert_eq!(settings.audit, AuditTerms::default());
    assert!(settings.model_request_redactor().is_some());
    assert!(!settings.unattended && !settings.asks_a_person);
}

#[test]
fn a_lower_allow_lifts_no_higher_rule_or_default() {
    let lower = format!("permissions.default = 'allow'\n{}", rule("allow", "command = 'make'"));
    for (upper, decision) in [
        (rule("deny", "command = 'make'"), Deny),
        (rule("ask", "command = 'make'"), Ask),
        ("permissions.default = 'ask'".to_owned(), Ask),
    ] {
        for world in each_pair(&upper, &lower) {
            assert_eq!(world.decide("make"), Some(decision));
        }
    }
}

#[test]
fn the_allow_rules_of_several_layers_cover_a_line_together() {
    let world =
        World::with(&rule("allow", "command = 'ls'")).trusted(&rule("allow", "command = 'make'"));
    assert_eq!([world.decide("ls && make"), world.decide("ls && touch x")], [Some(Allow), None]);
}

#[test]
fn a_guard_rule_can_be_switched_off_observed_or_changed() {
    for (level, decision) in
        [("off", None), ("observe", None), ("ask", Some(Ask)), ("deny", Some(Deny))]
    {
        let outcome = World::new()
            .trusted(&reset_rule(level))
            .session()
            .call("bash", json!({"command": RESET}));
        assert_eq!(outcome.reply.permission_decision, decision);
        assert_eq!(outcome.findings.iter().any(|finding| finding.observed), level == "observe");
    }
    assert_eq!(World::with("guard.mode = 'off'").decide(RESET), None);
    assert_eq!(World::with("guard.rules.git = 'off'").decide(RESET), None);
    let quoted = "guard.rules = { git = 'off', 'git.reset-hard' = 'ask' }";
    assert_eq!(World::with(quoted).decide(RESET), Some(Ask));
    let but_one = format!("guard.mode = 'off'\n{}", reset_rule("ask"));
    assert_eq!(World::with(&but_one).decide(RESET), Some(Ask));
}

#[test]
fn what_a_layer_says_of_the_guard_is_a_floor() {
    for lower in [reset_rule("off"), "guard.mode = 'off'".into(), "guard.mode = 'observe'".into()] {
        for (upper, decision) in [(reset_rule("ask"), Ask), ("guard.mode = 'enforce'".into(), Deny)]
        {
            for world in each_pair(&upper, &lower) {
                assert_eq!(world.decide(RESET), Some(decision), "{upper} {lower}");
            }
        }
    }
}

#[test]
fn a_lower_layers_observe_reaches_no_higher_rule() {
    let upper = format!("permissions.unattended = true\n{}", rule("ask", "command = 'make'"));
    for world in each_pair(&upper, "mode = 'observe'\npermissions.unattended = false") {
        assert_eq!(world.decide("make"), Some(Deny));
    }
}

#[test]
fn masking_can_be_loosened_only_where_no_higher_layer_asks_for_it() {
    let excepted = format!("masking.except_values = '{}'", fake_token());
    for lower in ["masking.enabled = false", &excepted, "masking.except_patterns = 'ghp_.*'"] {
        assert!(!masks(&World::new().trusted(lower)));
        assert!(masks(&World::new().untrusted(lower)));
        for upper in
            ["masking.enabled = true", "masking.strict = true", "masking.patterns.a = 'b{9}'"]
        {
            assert!(each_pair(upper, lower).iter().all(masks), "{upper} {lower}");
        }
    }
    assert!(each_pair("masking.enabled = false", "masking.enabled = true").iter().all(masks));
    assert!(!masks(&World::with(&format!("masking.enabled = true\n{excepted}"))));
}

#[test]
fn the_patterns_of_all_layers_mask() {
    let world = World::with("masking.patterns.badge = 'B-\\d+'")
        .trusted("masking.patterns.badge = 'C-\\d+'");
    assert_eq!(world.session().shown("B-12 C-34").matches("MASKED_BADGE_").count(), 2);
}

#[test]
fn model_requests_stay_masked_where_a_higher_layer_asks_for_masking() {
    let opt_out = "masking.strict = false";
    for (upper, lower, is_masked) in [
        ("", opt_out, false),
        (opt_out, "masking.enabled = true", false),
        ("masking = { enabled = true, strict = false }", "", false),
        ("masking.enabled = true", opt_out, true),
        (opt_out, "masking.strict = true", true),
    ] {
        for world in each_pair(upper, lower) {
            let redactor = world.settings().model_request_redactor();
            assert_eq!(redactor.is_some(), is_masked, "{upper} above {lower}");
        }
    }
}

#[test]
fn a_switch_that_a_higher_layer_turns_on_stays_on() {
    let all = |on| {
        format!(
            "permissions = {{ unattended = {on}, require_decision = {on} }}\n\
             masking = {{ strict = {on}, file_hook_remedies = {on} }}\n\
             audit = {{ enabled = {on}, required = {on} }}"
        )
    };
    for world in each_pair(&all(true), &all(false)) {
        let settings = world.settings();
        assert!(settings.unattended && !settings.asks_a_person && settings.require_decision);
        assert!(!settings.unmasked_model_requests);
        assert!(settings.audit.required && !settings.audit.disabled);
    }
}

#[test]
fn no_lower_layer_and_no_project_shortens_the_logs_memory() {
    let month = Some(Duration::from_secs(30 * 86_400));
    for (upper, keep) in [("audit.enabled = true", None), ("audit.keep_days = 30", month)] {
        for world in each_pair(upper, "audit.keep_days = 1") {
            assert_eq!(world.settings().audit.keep, keep);
        }
    }
    assert_eq!(World::new().trusted("audit.keep_days = 1").settings().audit.keep, None);
    assert!(World::with("audit.enabled = false").settings().audit.disabled);
}

#[test]
fn of_two_amounts_the_smaller_counts() {
    let amounts = |n| {
        format!(
            "recovery = {{ retries = {n}, max_calls_per_prompt = {n} }}\nresults.max_bytes = {n}000"
        )
    };
    for world in each_pair(&amounts(1), &amounts(9)) {
        let session = world.session();
        let error = json!({"errorContext": "model_call", "recoverable": true});
        assert_eq!(session.raise::<ErrorOccurred>(error).reply.retry_count, Some(1));
        assert!(session.shown(&"line\n".repeat(400)).len() <= 1000);
        assert_eq!([(); 2].map(|()| session.bash("ls").permission_decision), [None, Some(Deny)]);
    }
}

#[test]
fn an_untrusted_file_loosens_nothing() {
    let world = World::new().untrusted(&format!(
        "guard.mode = 'off'\naudit.enabled = false\nprompt.shortcuts.a = 'b'\n\
         permissions.default = 'allow'\n{}{}{}",
        rule("allow", "command = 'ls'"),
        rule("ask", "command = 'make'"),
        rule("deny", "command = 'touch'"),
    ));
    let decisions = ["ls", "pwd", "make", "touch x", RESET].map(|command| world.decide(command));
    assert_eq!(decisions, [None, None, Some(Ask), Some(Deny), Some(Deny)]);
    assert_eq!(world.session().prompt("/a").reply.modified_prompt, None);
    assert!(!world.settings().audit.disabled);
}

#[test]
fn an_untrusted_default_holds_and_asks_about_what_its_rules_would_allow() {
    let policy = format!("permissions.default = 'deny'\n{}", rule("allow", "command = 'ls'"));
    let world = World::new().untrusted(&policy);
    assert_eq!([world.decide("ls"), world.decide("pwd")], [Some(Ask), Some(Deny)]);
    assert_holds(&world.reason("ls"), &["`tenter trust`"]);
    let world = world.trusted(&policy);
    assert_eq!([world.decide("ls"), world.decide("pwd")], [Some(Allow), Some(Deny)]);
}

#[test]
fn trust_is_in_one_content_in_one_place() {
    let policy = rule("allow", "command = 'ls'");
    let world = World::new().trusted(&policy);
    assert_eq!(world.decide("ls"), Some(Allow));

    world.file("clone/.git/HEAD", "");
    let clone = world.file("clone/tenter.toml", &policy);
    let in_clone = Session::open(&Hooks::new().policy(world.policy()), clone.parent().unwrap());
    assert_eq!(in_clone.bash("ls").permission_decision, None);

    let file = world.file("tenter.toml", format!("{policy}# changed"));
    assert_eq!(world.decide("ls"), None);
    world.file("tenter.toml", &policy);
    assert!(tenter_policy::distrust(&file, &world.home()).unwrap());
    assert_eq!(world.decide("ls"), None);
}

#[test]
fn without_a_home_nothing_is_trusted_and_the_rest_applies() {
    let world = World::new()
        .trusted(&(rule("allow", "command = 'ls'") + &rule("deny", "command = 'make'")));
    let policy = world.policy().in_places(Places::default());
    let session = Session::open(&Hooks::new().policy(policy), &world.project());
    let decisions = ["ls", "make", RESET].map(|command| session.bash(command).permission_decision);
    assert_eq!(decisions, [None, Some(Deny), Some(Deny)]);
}

#[test]
fn the_guard_protects_every_layers_file() {
    let world = World::new().organisation("").named("").user("").trusted("");
    for layer in world.policy().load(&world.project()).unwrap().iter() {
        let write = json!({"path": layer.path, "file_text": ""});
        assert_eq!(world.session().decide("create", write), Some(Deny), "{}", layer.name);
    }
}

#[test]
fn the_fingerprint_follows_content_and_trust_and_not_the_place() {
    let print = |world: World| world.settings().fingerprint.unwrap();
    assert_eq!(print(World::with("version = 1")), print(World::with("version = 1")));
    assert_ne!(print(World::with("version = 1")), print(World::with("")));
    assert_ne!(print(World::new().trusted("")), print(World::new().untrusted("")));
}

#[test]
fn only_the_discovered_policy_stands_in_for_the_file_hook() {
    let world = World::with(&rule("deny", "command = 'ls'"));
    assert_eq!(world.settings().shared_with_file_hooks.unwrap(), world.home().data());
    let given = Policy::parse("").unwrap().in_places(world.places());
    assert_eq!(given.open(&world.project()).unwrap().shared_with_file_hooks, None);
    let session = Session::open(&Hooks::new().policy(given), &world.project());
    assert_eq!(session.bash("ls").permission_decision, None);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_lower_layer_never_weakens_a_decision_and_an_untrusted_one_never_allows(
        upper in (defaults(), rules()),
        lower in (defaults(), rules()),
        line in command_lines(),
    ) {
        let [upper, lower] = [upper, lower].map(|(default, rules)| format!("{default}{}", rules.concat()));
        let world = World::with(&upper);
        let alone = world.decide(&line);
        let world = world.untrusted(&lower);
        let untrusted = world.decide(&line);
        prop_assert!(untrusted >= alone && (untrusted != Some(Allow) || alone == Some(Allow)));
        prop_assert!(world.trusted(&lower).decide(&line) >= alone);
    }
}
