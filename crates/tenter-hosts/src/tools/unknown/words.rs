//! The words in the name of a tool or of an argument.

/// The words of `fs-delete_file` or `deleteFile`, in lower case.
#[derive(Clone)]
pub(super) struct Words(pub(super) Vec<String>);

impl Words {
    pub(super) fn of(name: &str) -> Self {
        let (mut spaced, mut after_lower) = (String::new(), false);
        for letter in name.chars() {
            spaced.extend((after_lower && letter.is_ascii_uppercase()).then_some(' '));
            spaced.push(letter.to_ascii_lowercase());
            after_lower = letter.is_ascii_lowercase();
        }
        let words = spaced.split(|c: char| !c.is_ascii_alphanumeric());
        Self(words.filter(|word| !word.is_empty()).map(str::to_owned).collect())
    }

    /// Whether one of the words is in `list`, by itself or as in `writefile`.
    pub(super) fn include(&self, list: &str) -> bool {
        self.0.iter().any(|word| {
            let verb = ["file", "files", "dir"].iter().find_map(|noun| word.strip_suffix(noun));
            has(list, word) || verb.is_some_and(|verb| has(list, verb))
        })
    }

    pub(super) fn start_with(&self, list: &str) -> bool {
        self.0.first().is_some_and(|word| has(list, word))
    }

    pub(super) fn end_with(&self, list: &str) -> bool {
        self.0.last().is_some_and(|word| has(list, word))
    }
}

/// A key in lower case, without `_` and `-`.
pub(super) fn plain(key: &str) -> String {
    key.replace(['_', '-'], "").to_ascii_lowercase()
}

/// Whether `word` is among those of `list`, which has a space between them.
pub(super) fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}
