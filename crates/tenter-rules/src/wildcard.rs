//! Wildcards, matched as they stand, since compiling one takes longer than a hook's few matches.

/// Whether this platform's usual file systems ignore case.
pub(crate) const PATHS_FOLD_CASE: bool = cfg!(any(windows, target_os = "macos"));

pub(crate) fn has_wildcards(text: &str) -> bool {
    text.bytes().any(|byte| matches!(byte, b'*' | b'?' | b'['))
}

/// Matches the whole of `text` against `*`, `?` and `[a-z]`.
pub(crate) fn matches(mut pattern: &str, mut text: &str, fold_case: bool) -> bool {
    // Where to take up again, with the last `*` covering one character more.
    let mut retry: Option<(&str, &str)> = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            if rest.is_empty() {
                return true;
            }
            (pattern, retry) = (rest, Some((rest, text)));
            continue;
        }
        let Some(next) = text.chars().next() else { return pattern.is_empty() };
        if let Some(rest) = step(pattern, next, fold_case) {
            (pattern, text) = (rest, &text[next.len_utf8()..]);
            continue;
        }
        let Some((after_star, covered)) = retry else { return false };
        let mut rest = covered.chars();
        rest.next();
        (pattern, text, retry) = (after_star, rest.as_str(), Some((after_star, rest.as_str())));
    }
}

/// The rest of the pattern, if its first element matches `next`.
fn step(pattern: &str, next: char, fold_case: bool) -> Option<&str> {
    let mut rest = pattern.chars();
    let first = rest.next()?;
    if first == '['
        && let Some((class, after)) = rest.as_str().split_once(']')
    {
        return is_in_class(class, next).then_some(after);
    }
    (first == '?' || first == next || (fold_case && first.eq_ignore_ascii_case(&next)))
        .then_some(rest.as_str())
}

fn is_in_class(class: &str, wanted: char) -> bool {
    let members = class.strip_prefix(['!', '^']).unwrap_or(class);
    let (mut rest, mut found) = (members.chars(), false);
    while let Some(low) = rest.next() {
        let is_range = rest.as_str().len() > 1 && rest.as_str().starts_with('-');
        let high = if is_range { rest.nth(1).unwrap_or(low) } else { low };
        found |= (low..=high).contains(&wanted);
    }
    found == (members.len() == class.len())
}

/// The patterns that `a{b,c}` stands for, or `None` if the braces are unbalanced or yield too many.
pub(crate) fn expand_braces(pattern: &str) -> Option<Vec<String>> {
    const MAX: usize = 1024;
    let (mut pending, mut done) = (vec![pattern.to_owned()], Vec::new());
    while let Some(pattern) = pending.pop() {
        let Some((before, after)) = pattern.split_once('}') else {
            done.push(Some(pattern).filter(|pattern| !pattern.contains('{'))?);
            continue;
        };
        let (start, choices) = before.rsplit_once('{')?;
        pending.extend(choices.split(',').map(|choice| format!("{start}{choice}{after}")));
        if pending.len() + done.len() > MAX {
            return None;
        }
    }
    Some(done)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_match_whole_texts() {
        for (pattern, text, expected) in [
            ("*.rs", "main.rs", true),
            ("*.rs", "main.rs.bak", false),
            ("a*b*c", "a-b-b-c", true),
            ("?é", "éé", true),
            ("[a-c]x", "bx", true),
            ("[!a-c]x", "bx", false),
            ("[", "[", true),
            ("", "a", false),
        ] {
            assert_eq!(matches(pattern, text, false), expected, "{pattern} on {text}");
        }
    }

    #[test]
    fn braces_must_balance() {
        assert_eq!(expand_braces("*.{a,b}").unwrap(), ["*.b", "*.a"]);
        assert_eq!(expand_braces("{a,b"), None);
        assert_eq!(expand_braces(&"{a,b}".repeat(30)), None);
    }
}
