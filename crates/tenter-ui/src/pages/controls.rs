//! The period and the filters of a view.

use std::collections::BTreeSet;

use maud::{Markup, html};
use tenter_audit::{Filter, Outcome, SeenValues, project_name};

use super::frame::{local_time, text};
use crate::address::{ALL_TIME, Address};

const PERIODS: [(&str, &str); 6] = [
    ("24h", "24 hours"),
    ("7d", "7 days"),
    ("30d", "30 days"),
    ("90d", "90 days"),
    ("1y", "Year"),
    (ALL_TIME, "All"),
];
/// Another period or filter starts a list from its top.
const PAGING: [&str; 2] = ["before", "skip"];

/// The heading of `page`, with its period and filters.
pub(super) fn controls(
    page: &str,
    heading: Markup,
    address: &Address,
    filter: &Filter,
    seen: &SeenValues,
) -> Markup {
    let address = &address.without(&PAGING);
    html! {
        @if page != "./" { a.link.back href=(address.scope().with("since", since(address)).href("./")) { "Overview" } }
        .heading {
            div { h1 { (heading) } p.quiet #period { (period(filter)) } }
            (periods(page, address))
        }
        (filters(page, address, seen))
    }
}

fn since(address: &Address) -> &str {
    address.get("since").unwrap_or(ALL_TIME)
}

fn period(filter: &Filter) -> Markup {
    let shown = |time| local_time(time, "%b %-d, %Y, %H:%M");
    html! {
        @match (filter.since, filter.until) {
            (None, None) => "All that is on record",
            (Some(since), None) => { (shown(since)) " until now" }
            (None, Some(until)) => { "Before " (shown(until)) }
            (Some(since), Some(until)) => { (shown(since)) " to " (shown(until)) }
        }
    }
}

fn periods(page: &str, address: &Address) -> Markup {
    let open_ended = address.without(&["until", "from", "to"]);
    html! {
        nav.periods aria-label="Period" {
            @for (value, name) in PERIODS {
                @let is_current = value == since(address) && address.get("until").is_none();
                a href=(open_ended.with("since", value).href(page)) aria-current=[is_current.then_some("true")] { (name) }
            }
        }
    }
}

/// The filters in force, each as a link that removes it, and the form that sets them.
fn filters(page: &str, address: &Address, seen: &SeenValues) -> Markup {
    let projects = BTreeSet::from_iter(seen.projects.iter().map(|root| project_name(root)));
    let fields = [
        ("project", "Project", &projects),
        ("host", "Host", &seen.hosts),
        ("rule", "Rule", &seen.rules),
        ("tool", "Tool", &seen.tools),
        ("machine", "Machine", &seen.machines),
        ("user", "User", &seen.users),
    ];
    let in_form = Vec::from_iter(fields.iter().map(|&(name, ..)| name).chain(["decision"]));
    let chosen = address.get("decision").unwrap_or_default();
    let mut decisions = Vec::from_iter(Outcome::ALL.map(|outcome| outcome.to_string()));
    decisions.extend(
        (!chosen.is_empty() && !decisions.iter().any(|it| it == chosen)).then(|| chosen.to_owned()),
    );
    let removable =
        address.pairs().filter(|(name, _)| in_form.contains(name) || *name == "session");
    html! {
        .filters {
            details {
                summary { "Filters" }
                form.card action=(page) {
                    @for (name, value) in address.without(&in_form).pairs() { input type="hidden" name=(name) value=(value); }
                    label {
                        "Decision"
                        select name="decision" {
                            option value="" { "any" }
                            @for decision in decisions { option selected[decision == chosen] { (decision) } }
                        }
                    }
                    @for (name, label, values) in fields {
                        label { (label) input name=(name) value=[address.get(name)] list={ (name) "s-seen" } autocapitalize="off"; }
                        datalist id={ (name) "s-seen" } {
                            @for value in values { option value=(value); }
                        }
                    }
                    button { "Apply" }
                }
            }
            @for (name, value) in removable {
                a.chip href=(address.without(&[name]).href(page)) title="Remove this filter" {
                    span.quiet { (name) " " } (text(value))
                }
            }
        }
    }
}
