//! From a student's last layer to its labels.

use serde::{Deserialize, Serialize};

/// A student's labels, and how they are chosen.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Classes {
    /// Their names.
    pub labels: Vec<String>,
    /// For a multi-label student, the probability from which each label is given.
    pub thresholds: Option<Vec<f64>>,
}

impl Classes {
    /// Turns logits into probabilities. The system's `exp` may differ between machines.
    pub(super) fn soften(&self, logits: &mut [f32]) {
        if self.thresholds.is_some() {
            return logits.iter_mut().for_each(|logit| *logit = 1.0 / (1.0 + libm::expf(-*logit)));
        }
        let largest = logits.iter().copied().fold(f32::MIN, f32::max);
        logits.iter_mut().for_each(|logit| *logit = libm::expf(*logit - largest));
        let sum: f32 = logits.iter().sum();
        logits.iter_mut().for_each(|share| *share /= sum);
    }

    /// The numbers of the labels that these probabilities give. Of equals, the first wins.
    pub fn decide(&self, probabilities: &[f32]) -> impl Iterator<Item = usize> {
        let all = 0..probabilities.len();
        let better =
            |best, next| if probabilities[next] > probabilities[best] { next } else { best };
        let best = all.clone().fold(0, better);
        all.filter(move |&label| match &self.thresholds {
            Some(least) => f64::from(probabilities[label]) >= least[label],
            None => label == best,
        })
    }
}
