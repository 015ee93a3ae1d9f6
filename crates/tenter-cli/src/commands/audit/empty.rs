//! Explains an empty answer.

use tenter_audit::{Filter, Outcome, Reader, printable};

use super::select::Sessions;
use super::time::TypedTime;

pub(super) const NOTHING_YET: &str = "Nothing is on record yet.";

/// Says which option left nothing, of what the options before it picked.
pub(super) fn why_empty(
    reader: &mut Reader,
    all: &Filter,
    typed: &Sessions,
) -> anyhow::Result<String> {
    let time = |time: &Option<TypedTime>| time.as_ref().map(|time| time.text.clone());
    let outcomes =
        all.outcomes.iter().map(Outcome::to_string).reduce(|all, next| all + "," + &next);
    type Apply = fn(&mut Filter, Filter);
    #[rustfmt::skip]
    let options: [(&str, Option<String>, Apply); 12] = [
        ("session", typed.session.clone(), |to, all| (to.session, to.agent) = (all.session, all.agent)),
        ("project", typed.project.as_ref().map(|it| it.display().to_string()), |to, all| to.project = all.project),
        ("host", all.host.clone(), |to, all| to.host = all.host),
        ("user", all.user.clone(), |to, all| to.user = all.user),
        ("machine", all.machine.clone(), |to, all| to.machine = all.machine),
        ("since", time(&typed.since), |to, all| to.since = all.since),
        ("until", time(&typed.until), |to, all| to.until = all.until),
        ("hook", all.hook.map(|hook| hook.to_string()), |to, all| to.hook = all.hook),
        ("tool", all.tool.clone(), |to, all| to.tool = all.tool),
        ("decision", outcomes, |to, all| to.outcomes = all.outcomes),
        ("rule", all.rule.clone(), |to, all| to.rule = all.rule),
        ("search", all.text.clone(), |to, all| to.text = all.text),
    ];
    let mut filter = Filter::default();
    if reader.is_empty() {
        return Ok(NOTHING_YET.to_owned());
    }
    for (name, value, apply) in options {
        let Some(value) = value else { continue };
        apply(&mut filter, all.clone());
        if reader.latest(&filter, None, 1, usize::MAX)?.calls.is_empty() {
            let quote = if value.contains(' ') { "'" } else { "" };
            return Ok(format!(
                "Nothing is on record that matches: `--{name} {quote}{}{quote}` leaves no call.",
                printable(&value)
            ));
        }
    }
    Ok("Nothing is on record that matches.".to_owned())
}
