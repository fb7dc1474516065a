//! The Rust column of `make bench`: does one job on one thread, and prints the seconds it took.

use std::error::Error;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ctprep_core::text::columns;
use ctprep_core::text::vocabulary::Vocabulary;
use ctprep_core::{Job, Resources, corpus, instances};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn time<T>(work: impl FnOnce() -> ctprep_core::Result<T>) -> Result<Duration> {
    let start = Instant::now();
    let _result = black_box(work()?);
    Ok(start.elapsed())
}

/// A file with a JSON list of texts.
fn with_texts<T>(path: &str, work: impl FnOnce(columns::Texts) -> T) -> Result<T> {
    let texts: Vec<Option<String>> = serde_json::from_slice(&std::fs::read(path)?)?;
    Ok(work(&texts.iter().map(Option::as_deref).collect::<Vec<_>>()))
}

fn main() -> Result<()> {
    let job = &Job::new(Resources { threads: Some(1), ..Resources::default() }, None)?;
    let load = |vocab: &str| Vocabulary::load(vocab.as_ref()).map(Arc::new);
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let taken = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["build-corpus", output, ref inputs @ ..] => {
            let inputs: Vec<PathBuf> = inputs.iter().map(PathBuf::from).collect();
            time(|| corpus::build(&inputs, output.as_ref(), &Default::default(), false, None, job))
        }
        ["make-instances", output, corpus, vocab] => time(|| {
            let (corpus, output) = (Path::new(corpus), Path::new(output));
            instances::make(corpus, output, &load(vocab)?, &Default::default(), false, job)
        }),
        ["stream", corpus, vocab] => time(|| {
            let (corpus, options) = (Path::new(corpus), Default::default());
            let mut stream =
                instances::Stream::open(corpus, "train", &load(vocab)?, &options, job)?;
            while black_box(stream.next_batch(256, 0, 1)?).is_some() {}
            Ok(())
        }),
        ["normalize", texts] => {
            with_texts(texts, |texts| time(|| Ok(columns::normalize(texts, Default::default()))))?
        }
        ["split", texts] => {
            with_texts(texts, |texts| time(|| Ok(columns::split_sentences(texts))))?
        }
        ["deduplicate", texts] => {
            let threshold = corpus::Options::default().near_threshold;
            with_texts(texts, |texts| {
                time(|| ctprep_core::dedup::find_duplicates(texts, threshold, job))
            })?
        }
        ["encode", texts, warm, vocab] => {
            let vocabulary = load(vocab)?;
            let mut encoder = vocabulary.encoder();
            with_texts(warm, |texts| columns::encode(texts, &vocabulary, &mut encoder))?;
            with_texts(texts, |texts| {
                time(|| Ok(columns::encode(texts, &vocabulary, &mut encoder)))
            })?
        }
        _ => Err("unknown arguments; `make bench` runs this program".into()),
    }?;
    println!("{}", taken.as_secs_f64());
    Ok(())
}
