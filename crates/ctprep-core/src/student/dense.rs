//! A fully connected layer.

use multiversion::multiversion;

/// The outputs that are summed at once, in registers.
const BLOCK: usize = 32;

type Block = [f32; BLOCK];

/// A load that crosses two lines of the processor's cache takes twice as long.
#[repr(align(64))]
struct Aligned(Block);

pub(super) struct Dense {
    /// By block of outputs, then by input. The last block is filled with zeros.
    weights: Vec<Aligned>,
    bias: Vec<f32>,
}

impl Dense {
    /// `weight` gives that of an input for an output.
    pub fn new(inputs: usize, bias: Vec<f32>, weight: impl Fn(usize, usize) -> f32) -> Self {
        let outputs = bias.len();
        let block = |first: usize, input| {
            std::array::from_fn(
                |at| if first + at < outputs { weight(input, first + at) } else { 0.0 },
            )
        };
        let blocks = (0..outputs)
            .step_by(BLOCK)
            .flat_map(|first| (0..inputs).map(move |input| (first, input)));
        Self { weights: blocks.map(|(first, input)| Aligned(block(first, input))).collect(), bias }
    }

    pub fn inputs(&self) -> usize {
        self.weights.len() / self.bias.len().div_ceil(BLOCK)
    }

    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    /// Replaces `out` with a row of outputs for each row of `inputs`.
    pub fn apply(&self, inputs: &[f32], out: &mut Vec<f32>) {
        let (width, outputs) = (self.inputs(), self.outputs());
        out.resize(inputs.len() / width * outputs, 0.0);
        // All rows use a block of weights while it is near the processor.
        for (weights, first) in self.weights.chunks(width).zip((0..).step_by(BLOCK)) {
            let own = first..outputs.min(first + BLOCK);
            for (inputs, out) in inputs.chunks(width).zip(out.chunks_mut(outputs)) {
                let sums = products(weights, inputs);
                let terms = sums.iter().zip(&self.bias[own.clone()]);
                out[own.clone()]
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(out, (sum, bias))| *out = sum + bias);
            }
        }
    }
}

/// Even and odd inputs have sums of their own, or each addition would wait for the last.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn products(weights: &[Aligned], inputs: &[f32]) -> Block {
    let add = |sums: &mut Block, weights: &Aligned, input: f32| {
        sums.iter_mut().zip(&weights.0).for_each(|(sum, weight)| *sum += input * weight);
    };
    let (pairs, last) = inputs.as_chunks::<2>();
    let (mut even, mut odd) = ([0.0; BLOCK], [0.0; BLOCK]);
    for (weights, inputs) in weights.as_chunks::<2>().0.iter().zip(pairs) {
        add(&mut even, &weights[0], inputs[0]);
        add(&mut odd, &weights[1], inputs[1]);
    }
    last.iter().for_each(|&input| add(&mut even, &weights[inputs.len() - 1], input));
    std::array::from_fn(|at| even[at] + odd[at])
}
