//! Finds emoji and their names. `scripts/make_emoji_table.py` writes the table.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

/// A tree of characters. Node 0 is the root.
struct Trie {
    children: HashMap<(u32, char), u32>,
    names: Vec<Option<&'static str>>,
}

/// Each emoji, without variation selectors, and its name.
pub fn spellings() -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows = include_str!("emoji.tsv").lines().skip(1).filter_map(|line| line.split_once('\t'));
    rows.flat_map(|(name, cells)| cells.split('\t').map(move |spelling| (spelling, name)))
}

static TRIE: LazyLock<Trie> = LazyLock::new(|| {
    let mut trie = Trie { children: HashMap::default(), names: vec![None] };
    for (spelling, name) in spellings() {
        let node = spelling.chars().fold(0, |node, c| {
            *trie.children.entry((node, c)).or_insert_with(|| {
                trie.names.push(None);
                trie.names.len() as u32 - 1
            })
        });
        trie.names[node as usize] = Some(name);
    }
    trie
});

/// The name of the longest emoji that `text` starts with, and the text after it.
pub(super) fn starting(text: &str) -> Option<(&'static str, &str)> {
    if text.starts_with(|c| matches!(c, ..'©' | '¯'..'‼')) {
        return None;
    }
    let trie = &*TRIE;
    let (mut node, mut longest) = (0, None);
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        // Keyboards differ in where they put the emoji variation selector.
        if c == '\u{fe0f}' && node != 0 {
            continue;
        }
        let Some(&child) = trie.children.get(&(node, c)) else { break };
        node = child;
        longest = trie.names[node as usize].map(|name| (name, chars.as_str())).or(longest);
    }
    longest
}

/// Whether `word` is the name of an emoji between colons, with a plain apostrophe if it has one.
pub(super) fn is_name(word: &str) -> bool {
    static NAMES: LazyLock<HashSet<String>> =
        LazyLock::new(|| TRIE.names.iter().flatten().map(|name| name.replace('’', "'")).collect());
    let name = word.strip_prefix(':').and_then(|rest| rest.strip_suffix(':'));
    name.is_some_and(|name| NAMES.contains(name))
}

/// The name of the keycap that `c` makes of the last character of `before`. Keycaps are the only
/// emoji that start with ASCII, so they are found by their end.
pub(super) fn keycap(before: &str, c: char) -> Option<&'static str> {
    if c != '\u{20e3}' {
        return None;
    }
    let key = TRIE.children.get(&(0, before.chars().next_back()?))?;
    TRIE.names[*TRIE.children.get(&(*key, c))? as usize]
}
