//! The stages that work on one post's text: [`normalize`] rewrites it, [`sentences`] splits it and
//! [`vocabulary`] tokenises it. [`columns`] offers them on Arrow arrays. [`keywords`] and
//! [`language`] tell the filters what it is about and what it is written in.

pub(crate) mod ascii;
pub mod columns;
pub mod keywords;
pub mod language;
pub mod normalize;
pub(crate) mod scripts;
pub mod sentences;
mod small_words;
pub mod vocabulary;
