//! A student's folder: `config.json`, `model.safetensors` and the tokenizer's files.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use memmap2::MmapMut;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::convolution::{Convolution, Embeddings, MOST_WIDTH, large_pages};
use super::dense::Dense;
use super::kernel::LANES;
use super::{Classes, Student};
use crate::error::{Error, InFile, Result};
use crate::output::{fingerprint, values};
use crate::text::normalize;
use crate::text::vocabulary::Vocabulary;

const MODEL_TYPE: &str = "ctprep-student";
const FORMAT_VERSION: u64 = 1;
/// No trained weight comes near this, and no sum of such products overflows.
const LARGEST_WEIGHT: f32 = 1e6;
const CURE: &str = "Make a student with `python -m trainer.distil`, and name its folder `model`";

#[derive(Deserialize)]
struct Config {
    id2label: BTreeMap<usize, String>,
    ctprep: Notes,
}

#[derive(Deserialize)]
struct Notes {
    normalizer: normalize::Options,
    max_tokens: usize,
    thresholds: Option<Vec<f64>>,
}

fn damaged(file: &Path, cause: impl std::fmt::Display) -> Error {
    Error::input(
        file,
        format!("it is damaged ({cause}). Copy the student again, or distil it anew"),
    )
}

impl Config {
    fn load(folder: &Path) -> Result<Self> {
        let path = folder.join("config.json");
        if !path.is_file() {
            let inner = folder.join("model");
            return Err(Error::input(
                folder,
                match (folder.exists(), inner.join("config.json").is_file()) {
                    (_, true) => {
                        format!("it has no config.json. Did you mean {}?", inner.display())
                    }
                    (true, _) => format!("it is no folder with a config.json. {CURE}"),
                    (false, _) => format!("no such folder. {CURE}"),
                },
            ));
        }
        let json: Value = serde_json::from_slice(&fs::read(&path).reading(&path)?)
            .map_err(|cause| damaged(&path, cause))?;
        if json["model_type"] != MODEL_TYPE {
            let kind = json["model_type"].as_str().unwrap_or("unknown");
            return Err(Error::input(
                folder,
                format!("a model of the type {kind} is no student. {CURE}"),
            ));
        }
        if let Some(version) =
            json["ctprep"]["format_version"].as_u64().filter(|&v| v > FORMAT_VERSION)
        {
            return Err(Error::input(
                path,
                format!("format version {version} needs a newer ctprep"),
            ));
        }
        // From text again, since only that reads the keys of `id2label` as numbers.
        let config: Self =
            serde_json::from_str(&json.to_string()).map_err(|cause| damaged(&path, cause))?;
        let Self { id2label: labels, ctprep: Notes { max_tokens, thresholds, .. } } = &config;
        let names: HashSet<&String> = labels.values().collect();
        if !labels.keys().copied().eq(0..names.len()) || names.is_empty() {
            Err(damaged(&path, "id2label must give each number from 0 its own name"))
        } else if thresholds.as_ref().is_some_and(|all| all.len() != labels.len()) {
            Err(damaged(&path, "thresholds must have one entry for each label"))
        } else if *max_tokens == 0 {
            Err(damaged(&path, "max_tokens is 0"))
        } else {
            Ok(config)
        }
    }
}

fn read(path: &Path) -> io::Result<MmapMut> {
    let mut file = File::open(path)?;
    let mut bytes = large_pages(file.metadata()?.len() as usize)?;
    file.read_exact(&mut bytes).map(|()| bytes)
}

struct Tensors<'a>(SafeTensors<'a>);

impl<'a> Tensors<'a> {
    /// The bytes and the shape of a tensor, whose sizes must be those in `sizes` that are given.
    fn get<const RANK: usize>(
        &self,
        name: &str,
        sizes: [Option<usize>; RANK],
    ) -> std::result::Result<(&'a [u8], [usize; RANK]), String> {
        let tensor = self.0.tensor(name).map_err(|_| format!("it lacks {name}"))?;
        let fits = |shape: &[usize; RANK]| {
            shape
                .iter()
                .zip(sizes)
                .all(|(&size, wanted)| size > 0 && wanted.is_none_or(|w| w == size))
        };
        let Some(shape) = tensor.shape().try_into().ok().filter(fits) else {
            return Err(format!("the shape {:?} of {name} does not fit the rest", tensor.shape()));
        };
        if tensor.dtype() != Dtype::F32 {
            return Err(format!("{name} is not float32"));
        }
        // Without an early end, so that it takes vector instructions.
        match values(tensor.data()).fold(true, |all, one: f32| all & (one.abs() < LARGEST_WEIGHT)) {
            true => Ok((tensor.data(), shape)),
            false => Err(format!("{name} has values that are huge or no numbers")),
        }
    }

    fn bias(&self, layer: &str, size: usize) -> std::result::Result<Vec<f32>, String> {
        Ok(values(self.get(&format!("{layer}.bias"), [Some(size)])?.0).collect())
    }

    fn dense(
        &self,
        layer: &str,
        inputs: usize,
        outputs: Option<usize>,
    ) -> std::result::Result<Dense, String> {
        let (weight, [_, outputs]) =
            self.get(&format!("{layer}.weight"), [Some(inputs), outputs])?;
        let weight: Vec<f32> = values(weight).collect();
        Ok(Dense::new(inputs, self.bias(layer, outputs)?, |input, output| {
            weight[input * outputs + output]
        }))
    }
}

fn layers(
    file: MmapMut,
    tokens: usize,
    labels: usize,
) -> std::result::Result<(Convolution, Dense, Dense), String> {
    let tensors = Tensors(SafeTensors::deserialize(&file).map_err(|cause| cause.to_string())?);
    let (table, [rows, dimensions]) = tensors.get("embeddings", [None, None])?;
    if rows < tokens {
        return Err(format!("it has {rows} embeddings for the tokenizer's {tokens} tokens"));
    }
    let (weight, [width, _, channels]) =
        tensors.get("convolution.weight", [None, Some(dimensions), None])?;
    if width.is_multiple_of(2) || width > MOST_WIDTH || !channels.is_multiple_of(LANES) {
        return Err(format!("a convolution cannot have the width {width} and {channels} channels"));
    }
    let (weight, bias): (Vec<f32>, _) =
        (values(weight).collect(), tensors.bias("convolution", channels)?);
    let hidden = tensors.dense("hidden", 2 * channels, None)?;
    let output = tensors.dense("output", hidden.outputs(), Some(labels))?;
    let start = table.as_ptr().addr() - file.as_ptr().addr();
    let embeddings = Embeddings { file, start };
    Ok((Convolution::new(embeddings, tokens, &weight, width, bias), hidden, output))
}

impl Student {
    /// Reads what `trainer.distil` wrote.
    pub fn load(folder: &Path) -> Result<Self> {
        let Config { id2label, ctprep: Notes { normalizer, max_tokens, thresholds } } =
            Config::load(folder)?;
        let classes = Classes { labels: id2label.into_values().collect(), thresholds };
        let names = ["vocab.txt", "tokenizer.json"].map(|name| folder.join(name));
        let path = names.iter().find(|path| path.is_file());
        let vocabulary =
            Vocabulary::load(path.ok_or_else(|| damaged(folder, "it has no tokenizer"))?)?;

        let path = &folder.join("model.safetensors");
        let file = read(path).map_err(|cause| damaged(path, cause))?;
        let fingerprint = fingerprint(&(
            xxh3_64(&file),
            vocabulary.fingerprint(),
            normalizer,
            max_tokens,
            &classes,
        ));
        let (convolution, hidden, output) =
            layers(file, vocabulary.tokens().len(), classes.labels.len())
                .map_err(|cause| damaged(path, cause))?;
        Ok(Self {
            path: folder.to_owned(),
            fingerprint,
            classes,
            vocabulary,
            max_tokens,
            convolution,
            hidden,
            output,
            idle: Default::default(),
        })
    }
}
