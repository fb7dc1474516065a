//! Languages that an exporter names in English.

use std::sync::LazyLock;

const NAMES: &str = "\
    af:Afrikaans am:Amharic ar:Arabic bg:Bulgarian bn:Bengali bs:Bosnian ca:Catalan cs:Czech \
    cy:Welsh da:Danish de:German el:Greek en:English es:Spanish et:Estonian eu:Basque fa:Persian \
    fa:Farsi fi:Finnish fr:French ga:Irish gu:Gujarati he:Hebrew hi:Hindi hr:Croatian ht:Haitian \
    hu:Hungarian hy:Armenian id:Indonesian is:Icelandic it:Italian ja:Japanese ka:Georgian \
    km:Khmer kn:Kannada ko:Korean lt:Lithuanian lv:Latvian mk:Macedonian ml:Malayalam mr:Marathi \
    ms:Malay my:Burmese ne:Nepali nl:Dutch no:Norwegian pa:Punjabi pl:Polish ps:Pashto \
    pt:Portuguese ro:Romanian ru:Russian si:Sinhala sk:Slovak sl:Slovenian so:Somali sq:Albanian \
    sr:Serbian sv:Swedish sw:Swahili ta:Tamil te:Telugu th:Thai tl:Tagalog tl:Filipino \
    tr:Turkish uk:Ukrainian ur:Urdu vi:Vietnamese zh:Chinese";

static CODES: LazyLock<Vec<(&str, &str)>> =
    LazyLock::new(|| NAMES.split(' ').filter_map(|pair| pair.split_once(':')).collect());

/// `zh` for `Chinese (simpl.)`. A code, or a name that we lack, stays as it is.
pub(in crate::read) fn language_code(language: &str) -> &str {
    if language.len() <= 3 {
        return language;
    }
    let word = language.split([' ', '(']).next().unwrap_or(language);
    CODES.iter().find(|(_, name)| name.eq_ignore_ascii_case(word)).map_or(language, |pair| pair.0)
}
