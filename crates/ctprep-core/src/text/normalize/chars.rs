//! What becomes of each character that is not plain ASCII.

use std::sync::OnceLock;

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::props::{
    GeneralCategory as Category, GeneralCategoryGroup as Group, SentenceTerminal,
    TerminalPunctuation,
};
use icu_properties::{CodePointMapData, CodePointSetData};

use crate::text::ascii;

/// What [`fold`] did.
pub(crate) enum Folded {
    /// It wrote the character, or its ASCII spelling.
    Written,
    /// It wrote nothing for white space, which the caller collapses.
    Space,
    /// It dropped a control, format or unassigned character.
    Invisible,
    /// It dropped a symbol such as `►`.
    Symbol,
}

fn category(c: char) -> Category {
    CodePointMapData::<Category>::new().get(c)
}

/// Whether `c` is a letter, a digit or a mark on one.
#[inline]
pub(crate) fn is_word(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric();
    }
    Group::Letter.union(Group::Number).union(Group::Mark).contains(category(c))
}

/// Whether `c` is a letter, digit or mark that neither [`fold`] nor lower case changes, as most of
/// any script are. The answers are worked out when a block of 256 characters first occurs.
#[inline]
pub(super) fn is_settled(c: char) -> bool {
    static BLOCKS: [OnceLock<[bool; 256]>; 256] = [const { OnceLock::new() }; 256];
    let work_out = |low: usize| {
        char::from_u32(c as u32 & !0xff | low as u32).is_some_and(|c| {
            let mut folded = String::new();
            fold(c, &mut folded);
            is_word(c) && folded.chars().eq([c]) && c.to_lowercase().eq([c])
        })
    };
    let block = BLOCKS.get(c as usize >> 8);
    block
        .is_some_and(|block| block.get_or_init(|| std::array::from_fn(work_out))[c as usize & 0xff])
}

/// Whether `c` closes a bracket or a quotation.
fn is_closing(c: char) -> bool {
    matches!(category(c), Category::ClosePunctuation | Category::FinalPunctuation)
}

/// Appends the normal form of `c` to `out`, or a space if it parts two words.
pub(super) fn push(c: char, following: &str, out: &mut String) {
    let gap = match fold(c, out) {
        Folded::Written | Folded::Invisible => false,
        // A full stop keeps the bracket that closes its sentence, and its repeats.
        Folded::Space => {
            c.is_whitespace() || !following.starts_with(|next| next == c || is_closing(next))
        }
        // Dropping the symbol of `news►covid` must not make one word of two.
        Folded::Symbol => {
            out.ends_with(char::is_alphabetic) && following.starts_with(char::is_alphabetic)
        }
    };
    if gap && !out.ends_with(' ') {
        out.push(' ');
    }
}

/// Appends the normal form of `c` to `out`.
pub(crate) fn fold(c: char, out: &mut String) -> Folded {
    if c.is_whitespace() {
        return Folded::Space;
    }
    match category(c) {
        _ if c.is_ascii_graphic() => out.push(c),
        _ if matches!(c, '\u{fe0e}' | '\u{fe0f}' | '\u{20e3}') => return Folded::Invisible,
        _ if c == '´' => out.push('\''),
        _ if push_unstyled(c, out) => {}
        Category::OtherSymbol => return Folded::Symbol,
        category if Group::Other.contains(category) => return Folded::Invisible,
        category if Group::Punctuation.contains(category) => return punctuation(c, category, out),
        _ => out.push(c),
    }
    Folded::Written
}

/// Writes the plain letter for a bold, circled or full-width one. Full NFKC would go too far: it
/// makes `102` of `10²`.
fn push_unstyled(c: char, out: &mut String) -> bool {
    match c {
        // White letters on black have no decomposition.
        '🅐'..='🅩' | '🅰'..='🆉' => {
            out.push((b'A' + ((c as u32 - '🅐' as u32) % 32) as u8) as char)
        }
        'ʰ'..='ʸ'
        | 'ˡ'..='ˣ'
        | 'ᴬ'..='ᶿ'
        | 'ⁱ'
        | 'ⁿ'
        | 'ₐ'..='ₜ'
        | 'ℂ'..='ⅉ'
        | 'Ⓐ'..='ⓩ'
        | 'ﬀ'..='ﬆ'
        | '！'..='～'
        | '𝐀'..='𝟿'
        | '🄰'..='🅉' => {
            let plain = compatible(c);
            let is_symbol = category(c) == Category::OtherSymbol && !c.is_alphabetic();
            if is_symbol || !(plain.is_ascii() || c >= '𝐀') {
                return false;
            }
            out.push_str(&plain);
        }
        _ => return false,
    }
    true
}

fn compatible(c: char) -> String {
    ComposingNormalizerBorrowed::new_nfkc().normalize_iter(std::iter::once(c)).collect()
}

fn punctuation(c: char, category: Category, out: &mut String) -> Folded {
    let spelled;
    out.push_str(match c {
        '‘' | '’' | '‛' | '′' | '‵' | '׳' => "'",
        '“' | '”' | '„' | '‟' | '″' | '〝' | '〞' | '〟' | '״' => "\"",
        '—' | '―' => "--",
        '…' => "...",
        '«' | '《' => "<<",
        '»' | '》' => ">>",
        '‹' | '〈' | '⟨' => "<",
        '›' | '〉' | '⟩' => ">",
        '「' | '『' | '【' | '〔' => "[",
        '」' | '』' | '】' | '〕' => "]",
        '‚' | '٬' => ",",
        '٫' => ".",
        '؟' | '፧' => "?",
        '‽' => "?!",
        '؛' => ";",
        '٪' => "%",
        '•' | '‣' | '⁃' | '⁌' | '⁍' | '※' | '⁎' | '⁕' | '٭' => "*",
        // These two include the space that follows them.
        '。' | '、' => {
            out.push(if c == '。' { '.' } else { ',' });
            return Folded::Space;
        }
        _ => {
            spelled = compatible(c);
            match category {
                _ if spelled.bytes().all(|byte| byte.is_ascii_graphic()) => &spelled,
                Category::DashPunctuation => "-",
                Category::ConnectorPunctuation => "_",
                Category::OpenPunctuation => "(",
                Category::ClosePunctuation => ")",
                Category::InitialPunctuation | Category::FinalPunctuation => "\"",
                _ if CodePointSetData::new::<SentenceTerminal>().contains(c) => {
                    out.push('.');
                    return Folded::Space;
                }
                _ if CodePointSetData::new::<TerminalPunctuation>().contains(c) => ",",
                // ASCII has nothing that means `¿`, `§` or `‰`.
                _ => {
                    out.push(c);
                    return Folded::Written;
                }
            }
        }
    });
    Folded::Written
}

/// Makes `text[start..]` lower case.
pub(crate) fn lower_from(text: &mut String, start: usize) {
    let needs_tables = |text: &str| {
        text[ascii::printable(text, false)..].contains(|c: char| !c.is_ascii() && !is_settled(c))
    };
    if text[start..].is_ascii() || !needs_tables(&text[start..]) {
        return text[start..].make_ascii_lowercase();
    }
    // The rule for a final sigma looks no further than the word.
    for word in text.split_off(start).split_inclusive(' ') {
        if needs_tables(word) {
            text.push_str(&word.to_lowercase());
        } else {
            let end = text.len();
            text.push_str(word);
            text[end..].make_ascii_lowercase();
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn no_emoji_starts_with_a_settled_character() {
        let table = include_str!("emoji.tsv").lines().skip(1);
        let mut spellings = table.flat_map(|line| line.split('\t').skip(1));
        assert_eq!(
            spellings.find(|s| s.starts_with(|c: char| !c.is_ascii() && is_settled(c))),
            None
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(400))]

        #[test]
        fn lower_case_is_the_standard_one(text in "([aAΣσЖжİب'. ]|\\PC){0,30}") {
            let mut lower = format!("X{text}");
            lower_from(&mut lower, 1);
            prop_assert_eq!(lower, format!("X{}", text.to_lowercase()));
        }
    }
}
