//! Languages, frameworks and commands, as a folder's manifests give them.
//!
//! Only names from the tables here reach the model. A manifest's own text never does, since it
//! may be a stranger's.

use std::path::Path;

use serde_json::Value;

use crate::files;

const MAX_MANIFEST_BYTES: usize = 1024 * 1024;

/// Packages, and the frameworks that they stand for.
type Frameworks = &'static [(&'static str, &'static str)];

#[rustfmt::skip]
const CARGO: Frameworks = &[
    ("actix-web", "Actix Web"), ("axum", "Axum"), ("bevy", "Bevy"), ("diesel", "Diesel"),
    ("dioxus", "Dioxus"), ("leptos", "Leptos"), ("rocket", "Rocket"), ("sqlx", "SQLx"),
    ("tauri", "Tauri"), ("tokio", "Tokio"), ("tonic", "Tonic"), ("yew", "Yew"),
];
#[rustfmt::skip]
const NPM: Frameworks = &[
    ("@angular/core", "Angular"), ("@nestjs/core", "NestJS"), ("@sveltejs/kit", "SvelteKit"),
    ("astro", "Astro"), ("electron", "Electron"), ("express", "Express"), ("fastify", "Fastify"),
    ("hono", "Hono"), ("next", "Next.js"), ("nuxt", "Nuxt"), ("react", "React"),
    ("react-native", "React Native"), ("solid-js", "Solid"), ("svelte", "Svelte"),
    ("tailwindcss", "Tailwind CSS"), ("vite", "Vite"), ("vue", "Vue"),
];
#[rustfmt::skip]
const COMPOSER: Frameworks = &[
    ("cakephp/cakephp", "CakePHP"), ("drupal/core", "Drupal"), ("laravel/framework", "Laravel"),
    ("inertiajs/inertia-laravel", "Inertia"), ("livewire/livewire", "Livewire"),
    ("slim/slim", "Slim"), ("symfony/framework-bundle", "Symfony"), ("yiisoft/yii2", "Yii"),
];
#[rustfmt::skip]
const PYTHON: Frameworks = &[
    ("django", "Django"), ("fastapi", "FastAPI"), ("flask", "Flask"), ("pandas", "pandas"),
    ("sqlalchemy", "SQLAlchemy"), ("streamlit", "Streamlit"), ("tensorflow", "TensorFlow"),
    ("torch", "PyTorch"),
];
#[rustfmt::skip]
const GO: Frameworks = &[
    ("github.com/gin-gonic/gin", "Gin"), ("github.com/go-chi/chi", "chi"),
    ("github.com/gofiber/fiber", "Fiber"), ("github.com/labstack/echo", "Echo"),
    ("github.com/spf13/cobra", "Cobra"), ("google.golang.org/grpc", "gRPC"),
    ("gorm.io/gorm", "GORM"),
];

/// One language's part in a project.
pub(super) struct Stack {
    language: &'static str,
    frameworks: Vec<&'static str>,
    test: Option<String>,
    lint: Option<String>,
}

impl Stack {
    /// Whether it has a language or a framework that none of `others` has.
    pub(super) fn adds_to(&self, others: &[Self]) -> bool {
        !others.iter().any(|other| {
            other.language == self.language
                && self.frameworks.iter().all(|name| other.frameworks.contains(name))
        })
    }

    pub(super) fn describe(&self, place: &str) -> String {
        let mut line = format!("{}{place}", self.language);
        if !self.frameworks.is_empty() {
            line += &format!(", with {}", self.frameworks.join(", "));
        }
        line.push('.');
        for (purpose, command) in [("Test", &self.test), ("Lint", &self.lint)] {
            line.extend(command.as_ref().map(|command| format!(" {purpose}: `{command}`.")));
        }
        line
    }
}

pub(super) fn read(folder: &Path) -> Vec<Stack> {
    [cargo, npm, composer, python, go].iter().filter_map(|read| read(&Folder(folder))).collect()
}

struct Folder<'p>(&'p Path);

impl Folder<'_> {
    fn has(&self, name: &str) -> bool {
        self.0.join(name).is_file()
    }

    fn text(&self, name: &str) -> Option<String> {
        files::read_text(&self.0.join(name), MAX_MANIFEST_BYTES).ok()
    }

    /// A manifest that does not parse still shows the language.
    fn json(&self, name: &str) -> Option<Value> {
        Some(serde_json::from_str(&self.text(name)?).unwrap_or_default())
    }

    fn toml(&self, name: &str) -> Option<Value> {
        Some(toml::from_str(&self.text(name)?).unwrap_or_default())
    }
}

fn frameworks(known: Frameworks, uses: impl Fn(&str) -> bool) -> Vec<&'static str> {
    known.iter().filter(|(package, _)| uses(package)).map(|(_, name)| *name).collect()
}

/// The command that goes with the first of these names that `holds`.
fn first<'c>(commands: &[(&str, &'c str)], holds: impl Fn(&str) -> bool) -> Option<&'c str> {
    commands.iter().find(|(name, _)| holds(name)).map(|(_, command)| *command)
}

fn cargo(folder: &Folder<'_>) -> Option<Stack> {
    let manifest = folder.toml("Cargo.toml")?;
    let tables = [&manifest["dependencies"], &manifest["workspace"]["dependencies"]];
    let scope = if manifest["workspace"].is_object() { " --workspace" } else { "" };
    Some(Stack {
        language: "Rust",
        frameworks: frameworks(CARGO, |name| tables.iter().any(|table| table.get(name).is_some())),
        test: Some(format!("cargo test{scope}")),
        lint: Some(format!("cargo clippy{scope}")),
    })
}

fn npm(folder: &Folder<'_>) -> Option<Stack> {
    let manifest = folder.json("package.json")?;
    let tables = [&manifest["dependencies"], &manifest["devDependencies"]];
    let uses = |name: &str| tables.iter().any(|table| table.get(name).is_some());
    let declared = manifest["packageManager"].as_str().unwrap_or_default();
    let lockfiles = [
        ("pnpm-lock.yaml", "pnpm"),
        ("yarn.lock", "yarn"),
        ("bun.lock", "bun"),
        ("bun.lockb", "bun"),
    ];
    let manager =
        ["npm", "pnpm", "yarn", "bun"].into_iter().find(|name| declared.starts_with(name));
    let manager = manager.or_else(|| first(&lockfiles, |name| folder.has(name))).unwrap_or("npm");
    let script = |name: &str| {
        // `npm init` writes a test script that only fails.
        let real = !manifest["scripts"][name].as_str()?.contains("no test specified");
        let run = if name == "test" && manager != "bun" { "" } else { "run " };
        real.then(|| format!("{manager} {run}{name}"))
    };
    let tool = |tools: &[(&str, &str)]| first(tools, uses).map(|command| format!("npx {command}"));
    let typed = uses("typescript") || folder.has("tsconfig.json");
    Some(Stack {
        language: if typed { "TypeScript" } else { "JavaScript" },
        frameworks: frameworks(NPM, uses),
        test: script("test").or_else(|| tool(&[("vitest", "vitest run"), ("jest", "jest")])),
        lint: script("lint")
            .or_else(|| tool(&[("eslint", "eslint ."), ("@biomejs/biome", "biome check")])),
    })
}

fn composer(folder: &Folder<'_>) -> Option<Stack> {
    let manifest = folder.json("composer.json")?;
    let tables = [&manifest["require"], &manifest["require-dev"]];
    let uses = |name: &str| tables.iter().any(|table| table.get(name).is_some());
    let command = |script: &str, tools: &[(&str, &str)]| match manifest["scripts"].get(script) {
        Some(_) => Some(format!("composer {script}")),
        None => first(tools, uses).map(str::to_owned),
    };
    let testers = [
        ("laravel/framework", "php artisan test"),
        ("pestphp/pest", "vendor/bin/pest"),
        ("phpunit/phpunit", "vendor/bin/phpunit"),
    ];
    let linters = [
        ("laravel/pint", "vendor/bin/pint --test"),
        ("phpstan/phpstan", "vendor/bin/phpstan analyse"),
        ("friendsofphp/php-cs-fixer", "vendor/bin/php-cs-fixer check"),
        ("squizlabs/php_codesniffer", "vendor/bin/phpcs"),
    ];
    Some(Stack {
        language: "PHP",
        frameworks: frameworks(COMPOSER, uses),
        test: command("test", &testers),
        lint: command("lint", &linters),
    })
}

fn python(folder: &Folder<'_>) -> Option<Stack> {
    let manifests = ["pyproject.toml", "Pipfile"].map(|name| folder.toml(name));
    let lists = ["requirements.txt", "requirements-dev.txt"].map(|name| folder.text(name));
    let found = manifests.iter().any(Option::is_some) || lists.iter().any(Option::is_some);
    if !found && !folder.has("setup.py") {
        return None;
    }
    let mut requirements: Vec<&str> =
        lists.iter().flatten().flat_map(|list| list.lines()).collect();
    for manifest in manifests.iter().flatten() {
        gather_requirements(manifest, false, &mut requirements);
        requirements.extend(keys(&manifest["tool"]));
    }
    let uses = |name: &str| {
        let is_separator = |c: char| !c.is_alphanumeric() && !"-_.".contains(c);
        let mut packages =
            requirements.iter().filter_map(|line| line.trim().split(is_separator).next());
        packages.any(|package| package.eq_ignore_ascii_case(name))
    };
    let runners =
        [("uv.lock", "uv run "), ("poetry.lock", "poetry run "), ("Pipfile", "pipenv run ")];
    let runner = first(&runners, |name| folder.has(name)).unwrap_or_default();
    let testers = [("pytest.ini", "pytest"), ("manage.py", "python manage.py test")];
    let test = uses("pytest").then_some("pytest").or(first(&testers, |name| folder.has(name)));
    let lint = first(&[("ruff", "ruff check"), ("flake8", "flake8"), ("mypy", "mypy .")], uses);
    Some(Stack {
        language: "Python",
        frameworks: frameworks(PYTHON, uses),
        test: test.map(|command| format!("{runner}{command}")),
        lint: lint.map(|command| format!("{runner}{command}")),
    })
}

/// Each Python tool has its own tables for requirements, all named for dependencies or packages.
fn gather_requirements<'m>(value: &'m Value, within: bool, found: &mut Vec<&'m str>) {
    match value {
        Value::Array(items) if within => found.extend(items.iter().filter_map(Value::as_str)),
        Value::Object(fields) => {
            for (key, value) in fields {
                found.extend(within.then_some(key.as_str()));
                let opens = key.contains("dependenc") || key.ends_with("packages");
                gather_requirements(value, within || opens, found);
            }
        }
        _ => {}
    }
}

fn keys(table: &Value) -> impl Iterator<Item = &str> {
    table.as_object().into_iter().flat_map(|fields| fields.keys().map(String::as_str))
}

fn go(folder: &Folder<'_>) -> Option<Stack> {
    let manifest = folder.text("go.mod")?;
    let direct = manifest.lines().filter(|line| !line.ends_with("// indirect"));
    let modules: Vec<_> = direct.flat_map(str::split_whitespace).collect();
    let uses = |name: &str| {
        let mut versions = modules.iter().filter_map(|module| module.strip_prefix(name));
        versions.any(|version| version.is_empty() || version.starts_with("/v"))
    };
    let golangci =
        [".golangci.yml", ".golangci.yaml", ".golangci.toml"].map(|name| folder.has(name));
    let lint = if golangci.contains(&true) { "golangci-lint run" } else { "go vet ./..." };
    Some(Stack {
        language: "Go",
        frameworks: frameworks(GO, uses),
        test: Some("go test ./...".to_owned()),
        lint: Some(lint.to_owned()),
    })
}
