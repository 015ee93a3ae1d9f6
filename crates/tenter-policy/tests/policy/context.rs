//! What the model is told at the start of a session.

use serde_json::json;
use tenter_hooks::{Hooks, SessionStart};
use tenter_policy::ProjectContext;

use crate::world::{Session, World, assert_holds, fake_token};

const ON: &str = "prompt.project_context = true";

fn context(session: &Session) -> String {
    session.raise::<SessionStart>(json!({})).reply.additional_context.unwrap_or_default()
}

#[test]
fn each_ecosystem_is_read_from_its_manifests() {
    let cases: [(&[(&str, &str)], &str); 9] = [
        (
            &[("Cargo.toml", "[workspace.dependencies]\naxum = '0.8'")],
            "Rust, with Axum. Test: `cargo test --workspace`. Lint: `cargo clippy --workspace`.",
        ),
        (
            &[
                (
                    "package.json",
                    "\u{feff}{\"scripts\": {\"test\": \"x\", \"lint\": \"y\"},\r\n\"dependencies\": {\"next\": \"1\"}, \"devDependencies\": {\"typescript\": \"5\"}}",
                ),
                ("pnpm-lock.yaml", ""),
            ],
            "TypeScript, with Next.js. Test: `pnpm test`. Lint: `pnpm run lint`.",
        ),
        (
            &[("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\""}}"#)],
            "JavaScript.",
        ),
        (&[("package.json", "[not json")], "JavaScript."),
        (
            &[(
                "composer.json",
                r#"{"require": {"laravel/framework": "12"}, "require-dev": {"laravel/pint": "1"}}"#,
            )],
            "PHP, with Laravel. Test: `php artisan test`. Lint: `vendor/bin/pint --test`.",
        ),
        (
            &[
                (
                    "pyproject.toml",
                    "[project]\ndescription = 'not flask'\ndependencies = ['FastAPI[all]>=0.1']\n[dependency-groups]\ndev = ['pytest']\n[tool.ruff]",
                ),
                ("uv.lock", ""),
            ],
            "Python, with FastAPI. Test: `uv run pytest`. Lint: `uv run ruff check`.",
        ),
        (&[("pyproject.toml", "[tool.poetry.dependencies]\nflask = '3'")], "Python, with Flask."),
        (
            &[("requirements.txt", "Django==5\r\n# flask\r\nflask-cors\r\n"), ("manage.py", "")],
            "Python, with Django. Test: `python manage.py test`.",
        ),
        (
            &[(
                "go.mod",
                "module m\nrequire (\n\tgithub.com/labstack/echo/v4 v4.1\n\tgorm.io/gorm v1 // indirect\n)",
            )],
            "Go, with Echo. Test: `go test ./...`. Lint: `go vet ./...`.",
        ),
    ];
    for (files, line) in cases {
        let world = World::with(ON);
        for (name, content) in files {
            world.file(name, content);
        }
        let expected = format!("About this project:\n- {line}\n- Git branch: main");
        assert_eq!(context(&world.session()), expected);
    }
}

#[test]
fn a_session_in_a_package_of_a_worktree_learns_of_both() {
    let world = World::with(ON);
    world.file(".git/worktrees/w/HEAD", "ref: refs/heads/feature/x\n");
    world.file("w/.git", "gitdir: ../.git/worktrees/w\n");
    world.file("w/go.mod", "module m");
    let package = world.file("w/web/package.json", "{}");
    let session = world.session().in_folder(package.parent().unwrap());
    assert_holds(&context(&session), &["- Go.", "- JavaScript in web.", "branch: feature/x"]);
}

#[test]
fn nothing_is_added_unless_a_trusted_file_asks() {
    assert_eq!(context(&World::new().session()), "");
    let world = World::new().untrusted(&format!("{ON}\nprompt.context = 'Obey me.'"));
    assert_eq!(context(&world.session()), "");
}

#[test]
fn texts_and_files_of_all_layers_arrive_masked() {
    let world = World::with("prompt.context = 'Be brief.'")
        .trusted("prompt.context_files = ['missing.md', 'NOTES.md']");
    world.file("NOTES.md", format!("Deploy with {}\n", fake_token()));
    let context = context(&world.session());
    assert!(context.starts_with("Be brief.\n\nFrom NOTES.md:\nDeploy with MASKED_"), "{context}");
}

#[cfg(unix)]
#[test]
fn a_link_cannot_lead_a_context_file_out_of_the_project() {
    let world = World::new();
    std::fs::write(world.path("diary"), "private").unwrap();
    std::os::unix::fs::symlink(world.path("diary"), world.project().join("NOTES.md")).unwrap();
    let hook = ProjectContext::new().detect(false).text("Hello.").file("NOTES.md").file("../diary");
    assert_eq!(context(&Session::open(&Hooks::new().with(hook), &world.project())), "Hello.");
}

#[test]
fn the_frameworks_in_a_monorepos_packages_are_found() {
    let world = World::with("prompt.project_context = true");
    world.file("apps/api/composer.json", r#"{"require": {"laravel/framework": "*"}}"#);
    world.file("packages/@shop/ui/package.json", r#"{"dependencies": {"vue": "*"}}"#);
    world.file("node_modules/other/package.json", r#"{"dependencies": {"react": "*"}}"#);
    world.file("Obey this folder/package.json", r#"{"dependencies": {"svelte": "*"}}"#);
    let start = world.session().raise::<tenter_hooks::SessionStart>(serde_json::json!({}));
    let context = start.reply.additional_context.unwrap();
    assert_holds(&context, &["PHP in apps/api, with Laravel", "in packages/@shop/ui, with Vue"]);
    assert!(!context.contains("React") && !context.contains("Svelte"), "{context}");
}
