//! Requests that delete something through a service's HTTP API.

use tenter_shell::{Arguments, Command, OptionTable, UNKNOWN, Value, listed};

use crate::AnalyzedCall;

const DATA_OPTIONS: &str = "-d --data --data-raw --data-binary --json --post-data --body-data";
/// Some APIs delete on a `POST` to a path that ends so.
const DELETING_PATHS: &str = "delete destroy purge purge_cache terminate _delete_by_query bulk-delete bulk_delete batchdelete";

pub(in crate::guard) fn deleted_by_request(call: &AnalyzedCall<'_>) -> Option<String> {
    call.commands.iter().find(|command| deletes(command)).map(|command| command.source.clone())
}

fn deletes(command: &Command) -> bool {
    if !listed(
        "curl wget http https xh xhs invoke-restmethod irm invoke-webrequest iwr",
        &command.program,
    ) {
        return false;
    }
    let parsed = Arguments::parse(command.arguments(), OptionTable::of(&command.program));
    let is_delete = |word: &Value| word.text().eq_ignore_ascii_case("delete");
    // HTTPie and PowerShell have the method as a word of its own.
    let has_method = parsed.value("-X --request --method").is_some_and(is_delete)
        || parsed.operands.iter().any(is_delete);
    let has_mutation = parsed
        .values(DATA_OPTIONS)
        .chain(&command.input)
        .any(|data| is_deleting_mutation(data.text()));
    let is_post = parsed.has(DATA_OPTIONS)
        || parsed
            .value("-X --request --method")
            .is_some_and(|method| method.text().eq_ignore_ascii_case("post"));
    let addresses =
        || parsed.operands.iter().chain(parsed.values("--url")).filter(|word| !is_delete(word));
    let is_loss = |address: &Value| {
        let path =
            address.text().split(['?', '#']).next().unwrap_or_default().trim_end_matches('/');
        let has_path = is_post
            && path
                .rsplit(['/', ':'])
                .next()
                .is_some_and(|last| listed(DELETING_PATHS, &last.to_ascii_lowercase()));
        (has_method || has_mutation || has_path)
            && is_elsewhere(address.text()).unwrap_or(command.via.is_none())
    };
    match command.program.as_str() {
        "curl" | "wget" => addresses().any(is_loss),
        // Their other operands are headers and fields.
        _ => addresses()
            .find(|word| word.text().contains("://"))
            .or(addresses().next())
            .is_some_and(is_loss),
    }
}

/// Whether a GraphQL request calls a mutation such as `volumeDelete` or `deleteProject`.
fn is_deleting_mutation(body: &str) -> bool {
    let Some((_, operation)) = body.split_once("mutation") else { return false };
    let called = operation.split_inclusive('(').filter_map(|part| {
        part.strip_suffix('(')?.trim_end().rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()
    });
    called
        .map(str::to_ascii_lowercase)
        .any(|name| name.contains("delete") || name.contains("destroy"))
}

/// Whether an address is outside this machine and its development names. `None` if its host is unknown.
fn is_elsewhere(address: &str) -> Option<bool> {
    let authority =
        address.split_once("://").map_or(address, |(_, rest)| rest).split('/').next()?;
    let host = authority.rsplit('@').next()?.split(':').next()?.to_ascii_lowercase();
    let is_local = !host.contains('.')
        || host.starts_with("127.")
        || listed("0.0.0.0 host.docker.internal", &host)
        || [".localhost", ".test", ".ddev.site"].iter().any(|ending| host.ends_with(ending));
    (!host.ends_with(UNKNOWN)).then_some(!is_local)
}
