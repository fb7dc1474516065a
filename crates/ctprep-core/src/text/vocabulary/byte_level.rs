//! GPT-2's byte-level BPE through the word cache.
//!
//! Its pattern cuts text into runs of letters, of digits and of marks, each with a space before it.
//! Among ASCII characters those cuts show in a few masks. A stretch between them is nearly always
//! one run, and in the cache. Any other is left to the `tokenizers` crate.

use aho_corasick::AhoCorasick;
use serde_json::Value;

use super::cache::Wordwise;
use super::lists::Lists;
use super::merges::Merges;
use crate::text::ascii;

/// How a token spells a space.
const SPACE: char = 'Ġ';
const AFFIXES: [&str; 2] = ["continuing_subword_prefix", "end_of_word_suffix"];

pub struct ByteLevel {
    /// Finds the added tokens that a cut could fall into.
    added: Option<AhoCorasick>,
    /// Their symbols are the ids.
    merges: Merges,
    /// The id of each character from the space to the tilde.
    characters: Vec<u32>,
}

impl ByteLevel {
    /// None unless these parts of a `tokenizer.json` treat each stretch as if it stood alone.
    pub fn new(
        model: &Value,
        normalizers: &[&Value],
        splits: &[&Value],
        added: &[&Value],
    ) -> Option<Self> {
        let [split] = splits else { return None };
        let is_usual = split["type"] == "ByteLevel"
            && split["add_prefix_space"] == false
            && split["use_regex"] != false
            && model["ignore_merges"] != true
            && AFFIXES.iter().all(|&affix| model[affix].as_str().is_none_or(str::is_empty))
            && normalizers.iter().all(|step| step["type"] == "NFC");
        is_usual.then_some(())?;
        let mut patterns = Vec::new();
        for token in added {
            // NFC makes `K`, `;` and a backtick of other characters, after we have looked.
            let is_findable = |name: &&str| name.is_ascii() && !name.contains(['K', ';', '`']);
            let name = token["content"].as_str().filter(is_findable)?;
            let is_plain = ["lstrip", "rstrip", "single_word"].iter().all(|&f| token[f] != true);
            if !(is_plain && name.len() > 1 && name.bytes().all(|byte| byte == b' ')) {
                patterns.push(name);
            }
        }
        let added = (!patterns.is_empty()).then(|| AhoCorasick::new(patterns)).transpose().ok()?;
        let id = |token: &str| model["vocab"][token].as_u64().map(|id| id as u32);
        let pairs = model["merges"].as_array()?.iter().filter_map(|merge| match merge {
            Value::String(both) => both.split_once(' '),
            _ => merge[0].as_str().zip(merge[1].as_str()),
        });
        let merges =
            pairs.map(|(left, right)| Some([id(left)?, id(right)?, id(&[left, right].concat())?]));
        let merges = Merges::new(&merges.collect::<Option<Vec<_>>>()?);
        let characters = [SPACE].into_iter().chain('!'..='~').map(|c| id(&c.to_string()));
        Some(Self { added, merges, characters: characters.collect::<Option<_>>()? })
    }

    fn has_added(&self, text: &str) -> bool {
        self.added.as_ref().is_some_and(|added| added.is_match(text))
    }

    /// Whether a stretch between two cuts is a single run.
    fn is_run(&self, stretch: &str) -> bool {
        let is_plain = |byte: u8| byte.is_ascii_graphic() && byte != b'\'';
        stretch.strip_prefix(' ').unwrap_or(stretch).bytes().all(is_plain)
            && !self.has_added(stretch)
    }
}

/// The second is the crate, which appends the ids of any text.
impl<F: Fn(&str, &mut Vec<u32>)> Wordwise for (&ByteLevel, F) {
    fn cuts(&self, text: &str) -> impl FnMut(&[u8; 64]) -> u64 {
        // Words in other scripts have too many ids for the cache.
        let is_other_script = 4 * text.chars().count() < 3 * text.len();
        let (is_whole, mut cuts) = (is_other_script || self.0.has_added(text), cuts(text));
        move |block| if is_whole { 0 } else { cuts(block) }
    }

    fn encode(&self, stretches: &[&str], ids: &mut Lists) {
        let ((model, by_the_crate), mut runs) = (self, Lists::default());
        runs.values.reserve(stretches.iter().map(|stretch| stretch.len()).sum());
        for stretch in stretches {
            if model.is_run(stretch) {
                let id = |byte: u8| model.characters[usize::from(byte - b' ')];
                runs.values.extend(stretch.bytes().map(id));
            }
            runs.close();
        }
        model.merges.apply(&runs, |number, merged| {
            match merged {
                [] => by_the_crate(stretches[number], &mut ids.values),
                _ => ids.values.extend_from_slice(merged),
            }
            ids.close();
        });
    }
}

/// For each block of `text` in turn, the places where the pattern cuts whatever lies further away.
/// All are before an ASCII character, which NFC never joins to the one before.
fn cuts(text: &str) -> impl FnMut(&[u8; 64]) -> u64 {
    let (mut start, mut carried) = (0, [0; 5]);
    move |block| {
        let class = |low, high| ascii::mask(block, low, high);
        let (letters, digits) = (class(b'a', b'z') | class(b'A', b'Z'), class(b'0', b'9'));
        let (visible, spaces) = (class(b'!', b'~'), class(b' ', b' '));
        let marks = visible & !(letters | digits);
        // An apostrophe may start `'s` or `'ll`.
        let classes = [letters, digits, marks & !class(b'\'', b'\''), visible, class(0x80, 0xff)];
        let [after_letter, after_digit, after_mark, after_visible, after_other] =
            std::array::from_fn(|n| classes[n] << 1 | carried[n]);
        carried = classes.map(|class| class >> 63);
        let mut cuts = after_letter & (digits | marks)
            | after_digit & (letters | marks)
            | after_mark & (letters | digits)
            | after_visible & spaces;
        for at in ascii::ones(after_other & spaces) {
            cuts |= u64::from(!text[..start + at].ends_with(char::is_whitespace)) << at;
        }
        start += block.len();
        cuts
    }
}
