//! A marker is never written over the real value, and can be searched for.

use serde_json::json;
use tenter_hooks::Decision::Deny;

use crate::world::{World, assert_holds, fake_token};

fn world_and_marker() -> (World, String) {
    let world = World::with("results.max_bytes = 1000");
    let marker = world.session().shown(&fake_token());
    assert!(marker.starts_with("MASKED_"));
    (world, marker)
}

#[test]
fn no_tool_may_write_a_marker() {
    let (world, marker) = world_and_marker();
    let line = format!("TOKEN={marker}");
    let patch = format!("*** Begin Patch\n*** Update File: a\n-x\n+{line}\n*** End Patch\n");
    let calls = [
        ("create", json!({"path": "a", "file_text": line})),
        ("create", json!(json!({"path": "a", "file_text": line}).to_string())),
        ("edit", json!({"path": "a", "old_str": "x", "new_str": line})),
        ("apply_patch", json!(patch)),
        ("files-write_file", json!({"files": [{"content": line}]})),
        ("files-searchAndReplace", json!({"with": line})),
        ("brand_new_tool", json!(line)),
    ];
    for (tool, args) in calls {
        let outcome = world.file_hook().call(tool, args);
        assert_eq!(outcome.reply.permission_decision, Some(Deny), "{tool}");
        let reason = outcome.reply.permission_decision_reason.unwrap();
        assert_holds(&reason, &["`masked-write`", &marker, "intact", "leave out the mask"]);
    }
}

#[test]
fn no_command_may_write_a_marker() {
    let (world, marker) = world_and_marker();
    for command in [
        "echo TOKEN=@ > app.conf",
        "printf '%s' @ | tee -a app.conf",
        "cat > app.conf <<'EOF'\nTOKEN=@\nEOF",
        "sed -i 's/old/@/' app.conf",
        "sed -n 's/old/@/w app.conf' old.conf",
        "awk 'BEGIN { print \"@\" > \"app.conf\" }'",
        "t=@; echo \"$t\" >> app.conf",
        "T=@ ./configure",
        "python3 -c \"open('app.conf', 'w').write('@')\"",
        "echo @ | ./store",
        "git config api.token @",
        "grep -q @ app.conf || echo @ >> app.conf",
        "grep . <<< @ > app.conf",
        "rg old -r @ old.conf > app.conf",
        "bash -c 'echo @ > app.conf'",
        "echo @ > app.conf; if",
    ] {
        assert_holds(&world.reason(&command.replace('@', &marker)), &["`masked-write`"]);
    }
}

#[test]
fn searching_for_a_marker_passes() {
    let (world, marker) = world_and_marker();
    for command in [
        "grep -rn @ .",
        "rg -l @ src 2>/dev/null | head -3",
        "cargo test 2>&1 | grep -c @ > count.txt",
        "git -C sub grep @",
        "git log -S@",
        "find . -name '*.conf' -exec grep -l @ {} +",
        "grep -q @ app.conf || echo 'no @ here'",
        "sed -n '/@/p' app.conf",
    ] {
        assert_eq!(world.decide(&command.replace('@', &marker)), None, "{command}");
    }
    let session = world.session();
    for (tool, key) in [("grep", "pattern"), ("github-search_code", "q"), ("task", "prompt")] {
        assert_eq!(session.decide(tool, json!({key: marker})), None, "{tool}");
    }
}

#[test]
fn an_edit_around_the_marker_and_a_look_alike_pass() {
    let (world, marker) = world_and_marker();
    let patch =
        format!("*** Begin Patch\n*** Update File: a\n TOKEN={marker}\n+PORT=80\n*** End Patch\n");
    assert_eq!(world.session().decide("apply_patch", json!(patch)), None);
    let look_alike = json!({"path": "a", "file_text": "MASKED_TOKEN_0123456789abcdef"});
    assert_eq!(world.session().decide("create", look_alike), None);
}

#[test]
fn a_kept_result_may_not_replace_a_file() {
    let (world, _) = world_and_marker();
    world.file("app.conf", fake_token());
    world.session().shown(&format!("{}\n{}", fake_token(), "PORT=80\n".repeat(500)));
    let kept = std::fs::read_dir(world.home().data().join("results")).unwrap().next().unwrap();
    let kept = kept.unwrap().path();
    assert_holds(&world.reason(&format!("cp '{}' app.conf", kept.display())), &["`masked-write`"]);
    assert_eq!(world.decide(&format!("grep PORT '{}' > new.txt", kept.display())), None);
}

#[test]
fn markers_are_guarded_where_no_key_can_be_kept() {
    let world = World::new();
    std::fs::write(world.home().data(), "a file where the folder should be").unwrap();
    let marker = world.file_hook().shown(&fake_token());
    assert_eq!(world.decide(&format!("echo {marker} > a")), Some(Deny));
}
