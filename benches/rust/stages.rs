//! `cargo bench`: every stage on one thread, on made-up tweets and with no network.
#![allow(missing_docs)]

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};

use ctprep_core::filter::Filter;
use ctprep_core::instances::Stream;
use ctprep_core::read::{Block, Post, Purpose, Reader};
use ctprep_core::shards::Format;
use ctprep_core::text::keywords::Keywords;
use ctprep_core::text::vocabulary::Vocabulary;
use ctprep_core::text::{columns, normalize};
use ctprep_core::{Job, Resources, corpus, instances, verify};
use ctprep_synth::{Archive, Lexicon};

const TWEETS: u64 = 20_000;

fn vocabulary(lexicon: &Lexicon) -> Arc<Vocabulary> {
    let specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"].map(String::from);
    let characters = ('!'..='~').flat_map(|c| [c.to_string(), format!("##{c}")]);
    let words = (0..15_000).map(|rank| lexicon.word(rank));
    let pieces = (200..2000).map(|rank| format!("##{}", lexicon.word(rank)));
    Vocabulary::new(specials.into_iter().chain(characters).chain(words).chain(pieces).collect())
        .unwrap()
        .into()
}

fn read(path: &Path, parse: bool) {
    let purpose = Purpose::Corpus { keep_retweets: false };
    let (mut reader, mut block) =
        (Reader::open(path, &Default::default(), purpose).unwrap(), Block::default());
    while reader.next_block(&mut block).unwrap() {
        if parse {
            block.for_each(|_, _| Ok(())).unwrap();
        }
    }
}

fn stages(criterion: &mut Criterion) {
    let archive = Archive { seed: 0, lexicon: Lexicon::new([]), slim: false, topic: None };
    let job = &Job::new(Resources { threads: Some(1), ..Resources::default() }, None).unwrap();
    let (folder, fresh) = (tempfile::tempdir().unwrap(), || tempfile::tempdir().unwrap());
    let raw = archive.write_files(folder.path(), TWEETS, 1).unwrap();
    let (options, vocabulary) = (corpus::Options::default(), vocabulary(&archive.lexicon));
    let build = |output: &Path| corpus::build(&raw, output, &options, false, None, job).unwrap();

    let mut group = criterion.benchmark_group("tweets");
    group.throughput(Throughput::Elements(TWEETS));
    group.bench_function("inflate and frame", |b| b.iter(|| read(&raw[0], false)));
    group.bench_function("inflate, frame and parse", |b| b.iter(|| read(&raw[0], true)));
    group.bench_function("build-corpus", |b| {
        b.iter_batched_ref(fresh, |out| build(out.path()), BatchSize::PerIteration)
    });
    group.finish();

    let is_original = |&number: &u64| archive.kind(number) != ctprep_synth::Kind::Retweet;
    let owned: Vec<String> =
        (0..).filter(is_original).take(TWEETS as usize).map(|n| archive.text(n)).collect();
    let texts: Vec<Option<&str>> = owned.iter().map(|text| Some(&**text)).collect();
    let mut normalizer = normalize::Normalizer::default();
    let clean: Vec<String> =
        owned.iter().map(|text| normalizer.normalize(text).text().into()).collect();
    let clean: Vec<Option<&str>> = clean.iter().map(|text| Some(&**text)).collect();
    let filter = Filter { keywords: Keywords::new(&options.keywords).ok(), ..Filter::default() };
    let mut hits = Vec::new();
    let mut group = criterion.benchmark_group("posts");
    group.throughput(Throughput::Elements(TWEETS));
    group.bench_function("filter", |b| {
        b.iter(|| {
            owned
                .iter()
                .filter_map(|text| filter.reject(&Post { text, ..Post::default() }, &mut hits))
                .count()
        })
    });
    group
        .bench_function("normalise", |b| b.iter(|| columns::normalize(&texts, Default::default())));
    group.bench_function("normalise and deduplicate", |b| {
        b.iter(|| ctprep_core::dedup::find_duplicates(&texts, 0.7, job))
    });
    group.bench_function("split sentences", |b| b.iter(|| columns::split_sentences(&clean)));
    group.bench_function("wordpiece", |b| {
        b.iter(|| columns::encode(&clean, &vocabulary, &mut vocabulary.encoder()))
    });
    group.finish();

    let source = folder.path().join("corpus");
    build(&source);
    let mut group = criterion.benchmark_group("instances");
    for format in [Format::Tfrecord, Format::Arrow] {
        let options = instances::Options { format, ..Default::default() };
        let make = |output: &Path| {
            instances::make(&source, output, &vocabulary, &options, false, job).unwrap()
        };
        let (made, name) = (fresh(), format.extension());
        let counts = make(made.path()).body.counts;
        group.throughput(Throughput::Elements(counts.train.instances + counts.dev.instances));
        group.bench_function(format!("make-instances to {name}"), |b| {
            b.iter_batched_ref(fresh, |out| make(out.path()), BatchSize::PerIteration)
        });
        group.bench_function(format!("verify {name}"), |b| {
            b.iter(|| verify::verify(made.path(), job))
        });
    }
    let mut stream = Stream::open(&source, "train", &vocabulary, &Default::default(), job).unwrap();
    group.bench_function("pair, mask and stream", |b| {
        b.iter(|| while stream.next_batch(256, 0, 1).unwrap().is_some() {})
    });
    group.finish();
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(2));
    targets = stages
}
criterion_main!(benches);
