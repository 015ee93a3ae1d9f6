//! The analysis expands words as Bash does. Each script here only calls `probe`, which prints.

#![cfg(unix)]

use std::process::Command;

use tenter_shell::ShellContext;

const SCRIPTS: &[&str] = &[
    r#"probe a\ b 'c d'"e f" '' "" \"\$x "\a\$\"" a#b $"g""#,
    r"probe $'a\tb\x41\101\u0042\'' $'a\0b' '$x\'",
    "probe a\\\nb \"c\\\nd\" 'e\\\nf' # not this",
    r#"x='a  b'; probe $x "$x" c${x}d "c${x}d""#,
    r#"e=; probe $e "$e" $e$e a$e"#,
    r#"x=a; x+=b; y=$x$x; probe $y"#,
    r#"x=old; x=new probe $x; probe $x"#,
    r#"x=a; (x=b); x=c | :; probe $x"#,
    r#"x=a/b.c; probe ${x%.c} ${x#a/} ${x%/*} ${x##*/} ${x%.*} ${x:+y} ${x:-z}"#,
    r#"unset u; probe ${u:-a b} "${u:-a b}" ${u:-"a b"} ${u:=c} $u"#,
    r#"e=; probe "${e-a}" "${e:-a}" "${e+a}" "${e:+a}""#,
    r#"a=(x 'y z'); a+=(w); probe "${a[@]}" ${a[1]} "${a[*]}" $a"#,
    r#"set -- a 'b c' d; shift; probe "$@" $1 "x$@y" "$*""#,
    r#"probe {a,b}{1..2} x{,y} {a} '{a,b}' {08..10} {a..c} {3..1}"#,
    r#"probe {a,{b,c}}d"#,
    r#"probe ~ ~/a a~ '~' x=~/b"#,
    r#"probe $(echo a b) "$(printf '%s\n' c d)" `echo \`echo e\``"#,
    r#"probe "$(dirname /a/b/c)" "$(basename a/b/)" "$(echo -n a; echo b)""#,
    "probe \"$(cat <<'E'\n$x ) it's\nE\n)\"",
    "x=1; probe \"$(cat <<-E\n\ta $x \\$x\\\nb\n\tE\n)\"",
    r#"IFS=:; x=a:b; probe $x"#,
    r#"for i in a 'b c'; do probe "$i"; done"#,
    r#"x=a; declare x=b y=$x; probe $x $y"#,
    r#"x='p q'; eval probe "$x" "'r s'""#,
    r#"read -r x <<< 'a b'; printf -v y %s-%s 1 2; probe "$x" $y"#,
    r#"probe if then } ]] done >&1 2>/dev/null in"#,
];

fn by_bash(script: &str) -> String {
    let mut bash = Command::new("bash");
    let probe = r#"probe() { printf '<%s>' "$@"; echo; }"#;
    let output = bash.env("HOME", "/home/sam").args(["-c", &format!("{probe}\n{script}")]).output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

fn by_analysis(script: &str) -> String {
    let variable = |name: &str| (name == "HOME").then(|| "/home/sam".to_owned());
    let context = ShellContext { folder: "/", project: "/", variable: &variable };
    let analysis = tenter_shell::bash(script, &context).unwrap();
    assert_eq!(analysis.concerns, [], "{script}");
    let probes = analysis.commands.iter().filter(|command| command.program == "probe");
    probes
        .map(|probe| {
            probe.arguments().iter().map(|word| format!("<{word}>")).collect::<String>() + "\n"
        })
        .collect()
}

#[test]
fn arguments_are_those_that_bash_passes() {
    let both = SCRIPTS.iter().map(|script| (script, by_analysis(script), by_bash(script)));
    let different: Vec<_> = both.filter(|(_, ours, real)| ours != real).collect();
    assert!(different.is_empty(), "{different:#?}");
}
