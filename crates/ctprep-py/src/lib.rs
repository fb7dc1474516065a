//! `ctprep._core`: converts arguments, releases the GIL, calls the core and maps its errors.
//!
//! Options and manifests cross as JSON, so that their fields are declared only in the core.

mod batches;
mod columns;
mod commands;
mod labelling;
mod output;
mod reading;
mod shares;
mod stream;
mod text;
mod watch;

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use ctprep_core::Error;

pyo3::import_exception!(ctprep.errors, InputError);
pyo3::import_exception!(ctprep.errors, OptionError);
pyo3::import_exception!(ctprep.errors, OutputError);

fn raise(error: Error) -> PyErr {
    match error {
        Error::Input(message) => InputError::new_err(message),
        Error::Option(message) => OptionError::new_err(message),
        Error::Output(message) => OutputError::new_err(message),
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
    }
}

fn parse_options<T: serde::de::DeserializeOwned>(json: &str) -> PyResult<T> {
    let value: serde_json::Value =
        serde_json::from_str(json).map_err(|cause| OptionError::new_err(cause.to_string()))?;
    serde_path_to_error::deserialize(value).map_err(|cause| OptionError::new_err(cause.to_string()))
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("plain data")
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use crate::batches::{Instances, is_outdated};
    #[pymodule_export]
    use crate::commands::{
        build_corpus, defaults, fulfil, make_instances, sample_instances, select_posts, verify,
        write_synthetic,
    };
    #[pymodule_export]
    use crate::labelling::{LabelledTexts, Student};
    #[pymodule_export]
    use crate::output::{Claim, check_manifest, format_version, settle};
    #[pymodule_export]
    use crate::reading::{Posts, need_guards, preview};
    #[pymodule_export]
    use crate::shares::{
        checksum, count_predictions, draw_sample, read_cells, sample_keys, save_frame,
    };
    #[pymodule_export]
    use crate::stream::Stream;
    #[pymodule_export]
    use crate::text::{
        Tokenizer, count_foreign, find_duplicates, normalize, normalize_lines, split_sentences,
    };
    #[pymodule_export]
    const LABEL_SEPARATOR: &str = ctprep_core::read::LABEL_SEPARATOR;
    #[pymodule_export]
    const MOST_WORDS: usize = ctprep_core::corpus::MOST_WORDS;
    #[pymodule_export]
    const VERSION: &str = ctprep_core::VERSION;
}
