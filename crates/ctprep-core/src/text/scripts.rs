//! What a writing system says about where words end.

use icu_properties::CodePointMapData;
use icu_properties::props::Script;

fn script(c: char) -> Script {
    CodePointMapData::<Script>::new().get(c)
}

/// Whether `c` is a Chinese character, in whichever language.
pub(crate) fn is_han(c: char) -> bool {
    c >= '々' && script(c) == Script::Han
}

/// Whether `c` is of one of the two Japanese syllabaries.
pub(crate) fn is_kana(c: char) -> bool {
    c >= 'ぁ' && (c == 'ー' || matches!(script(c), Script::Hiragana | Script::Katakana))
}

/// Whether `c` is Chinese or Japanese, where one character says about as much as a short word.
pub(crate) fn is_ideographic(c: char) -> bool {
    is_han(c) || is_kana(c)
}

/// Whether `c` is of an alphabet that puts no spaces between words.
pub(crate) fn is_unspaced_alphabet(c: char) -> bool {
    c >= 'ก' && matches!(script(c), Script::Thai | Script::Lao | Script::Khmer | Script::Myanmar)
}

/// Whether `c` is a letter of a script that puts spaces between words. A mention or keyword may
/// touch a letter of any other. Korean has spaces, but none before its particles.
#[inline]
pub(crate) fn is_spaced_letter(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphabetic();
    }
    c.is_alphabetic()
        && !is_ideographic(c)
        && !is_unspaced_alphabet(c)
        && !matches!(script(c), Script::Hangul | Script::Common)
}

/// Whether `c` is of a script that joins articles and prepositions to the start of a word.
pub(crate) fn joins_prefixes(c: char) -> bool {
    matches!(script(c), Script::Arabic | Script::Hebrew)
}
