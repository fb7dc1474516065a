//! Tells whether a post is surely in none of the languages that are wanted.
//!
//! whichlang is fast and good on short texts, but it knows 16 languages and never doubts. whatlang
//! knows 70 and gives a confidence, but is 20 times slower and weak at picking one of so many. So
//! whichlang lets most wanted posts through, and a post is foreign only if whatlang is sure of that
//! in a choice between the wanted languages and one rival.

use foldhash::HashSet;
use whatlang::{Info, Lang, Script};

use crate::text::normalize::Normalized;
use crate::text::normalize::chars::is_word;
use crate::text::small_words;

/// The confidence from which a post is foreign.
const SURE: f64 = 0.7;
/// A text with fewer bytes of words is too short to judge.
const SHORTEST: usize = 16;
/// More than this many bytes add only time.
const LONGEST: usize = 1000;

/// Two-letter codes, with the old ones that Twitter uses, and whatlang's. It knows Serbian in Latin
/// letters only as Croatian.
const CODES: &str = "af:afr ak:aka am:amh ar:ara az:aze be:bel bg:bul bn:ben ca:cat cs:ces cy:cym \
    da:dan de:deu el:ell en:eng eo:epo es:spa et:est fa:pes fi:fin fil:tgl fr:fra gu:guj he:heb \
    hi:hin hr:hrv hu:hun hy:hye id:ind in:ind it:ita iw:heb ja:jpn jv:jav ka:kat km:khm kn:kan \
    ko:kor la:lat lt:lit lv:lav mk:mkd ml:mal mr:mar my:mya nb:nob ne:nep nl:nld no:nob or:ori \
    pa:pan pl:pol pt:por ro:ron ru:rus si:sin sk:slk sl:slv sn:sna sr:srp sr:hrv sv:swe ta:tam \
    te:tel th:tha tk:tuk tl:tgl tr:tur uk:ukr ur:urd uz:uzb vi:vie yi:yid zh:cmn zu:zul";

/// What the detector knows by a code such as `en`, `en-GB` or `eng`.
fn languages(code: &str) -> Vec<Lang> {
    let code = code.split(['-', '_']).next().unwrap_or(code).to_ascii_lowercase();
    let pairs = CODES.split(' ').filter_map(|pair| pair.split_once(':'));
    pairs
        .filter(|(short, long)| code == *short || code == *long)
        .filter_map(|(_, long)| Lang::from_code(long))
        .collect()
}

/// Whether the detector knows the language with this code.
pub fn is_known(code: &str) -> bool {
    !languages(code).is_empty()
}

/// Judges posts against some wanted languages.
#[derive(Debug)]
pub struct Detector {
    wanted: Vec<Lang>,
    wants_latin: bool,
    /// A post with two of these is wanted, whatever the libraries say.
    small_words: HashSet<&'static str>,
}

impl Detector {
    /// None if one of the languages is unknown: its posts would be taken for those of another.
    pub fn new(codes: &[String]) -> Option<Self> {
        let wanted: Vec<Lang> = codes.iter().flat_map(|code| languages(code)).collect();
        let wants_latin = wanted.iter().any(|lang| Script::Latin.langs().contains(lang));
        let small_words = wanted.iter().flat_map(|&lang| small_words::of(lang).split_whitespace());
        let small_words = small_words.collect();
        codes.iter().all(|code| is_known(code)).then_some(Self { wanted, wants_latin, small_words })
    }

    /// Whether `post` is surely in another language.
    pub fn is_foreign(&self, post: &Normalized) -> bool {
        let mut words = prose(post);
        if !self.wants_latin {
            // English names and terms can outweigh the rest of a post in another script.
            let own = words.replace(|c: char| c.is_ascii_alphabetic(), "");
            if own.bytes().filter(|byte| !byte.is_ascii()).count() >= SHORTEST {
                words = own;
            }
        }
        if words.len() < SHORTEST || self.has_small_words(&words) {
            return false;
        }
        let code = whichlang::detect_language(&words).three_letter_code();
        let guess = Lang::from_code(code).expect("whatlang knows each language of whichlang");
        // In other scripts whichlang knows one language each, so Ukrainian would pass for Russian.
        let is_trusted = || {
            let script = if words.is_ascii() { None } else { whatlang::detect_script(&words) };
            guess == Lang::Jpn || script.is_none_or(|script| script == Script::Latin)
        };
        if self.wanted.contains(&guess) && is_trusted() {
            return false;
        }
        // Much of a language shows in its accents and its small words. A list of terms has neither,
        // so it must stand out among all languages.
        let is_list = words.is_ascii() && words.split_whitespace().all(|word| word.len() > 2);
        let stands_out =
            |best: Info| best.confidence() >= if best.lang() == guess { 0.5 } else { 1.0 };
        if self.wants_latin && is_list && !whatlang::detect(&words).is_some_and(stands_out) {
            return false;
        }
        self.loses_to(guess, &words)
            || whatlang::detect_lang(&words).is_some_and(|rival| self.loses_to(rival, &words))
    }

    fn has_small_words(&self, words: &str) -> bool {
        if self.small_words.is_empty() {
            return false;
        }
        let words = words.to_lowercase();
        let mut found = words.split(' ').filter(|word| self.small_words.contains(word));
        found.next().is_some_and(|first| found.any(|other| other != first))
    }

    fn loses_to(&self, rival: Lang, words: &str) -> bool {
        let choice = || whatlang::Detector::with_allowlist([&self.wanted[..], &[rival]].concat());
        !self.wanted.contains(&rival)
            && choice().detect(words).is_some_and(|found| {
                !self.wanted.contains(&found.lang()) && found.confidence() >= SURE
            })
    }
}

/// The words of a post that show its language: no placeholders, emoji, hashtags or numbers.
fn prose(post: &Normalized) -> String {
    let text = &post.text()[..post.text().floor_char_boundary(LONGEST)];
    let (mut words, mut done) = (String::with_capacity(text.len() + 1), 0);
    let marks = post.marks().iter().map(|mark| mark.map(|at| text.len().min(at as usize)));
    for [start, end] in marks.chain([[text.len(); 2]]) {
        for word in text[done..start].split(|c| !is_word(c) && !matches!(c, '#' | '_' | '\'')) {
            let is_code = || word.bytes().any(|byte| byte.is_ascii_digit()) && word.is_ascii();
            if !word.is_empty() && !word.starts_with('#') && !is_code() {
                words.extend([word, " "]);
            }
        }
        done = end;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_of_either_library_has_a_code() {
        assert!(Lang::all().iter().all(|lang| languages(lang.code()).contains(lang)));
        assert!(whichlang::LANGUAGES.iter().all(|lang| is_known(lang.three_letter_code())));
    }
}
