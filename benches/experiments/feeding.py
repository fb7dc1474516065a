"""How many packed instances one core gives the trainer in a second.

python -m benches.experiments.feeding CORPUS
"""

import itertools
import os
import tempfile
import time

import click

import ctprep
from trainer.data.packing import Packer
from trainer.options import Pretraining
from trainer.training.pretraining import load_inputs

MODEL = "google/bert_uncased_L-2_H-128_A-2"
INSTANCES = 1 << 20
# The paper's batch for eight TPU cores, and a laptop's.
BATCHES = {1024: Packer(96, 8, 64, few_shapes=True), 32: Packer(96, 1, 32, few_shapes=False)}


@click.command()
@click.argument("corpus")
def main(corpus: str) -> None:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as scratch:
        sources = {"corpus": corpus}
        for format in ("tfrecord", "arrow"):
            sources[format] = f"{scratch}/{format}"
            ctprep.make_instances(corpus, sources[format], format=format)
        for (name, folder), (size, packer) in itertools.product(sources.items(), BATCHES.items()):
            _, data = load_inputs(Pretraining(folder, MODEL))
            start = time.process_time()
            batches = itertools.islice(data.batches("train", size, None), INSTANCES // size)
            count = sum(int((packer.pack(own)["instances"] >= 0).sum()) for own, _ in batches)
            rate = count / (time.process_time() - start)
            click.echo(f"{name}, batches of {size:,}: {rate:,.0f} instances a second")


if __name__ == "__main__":
    main()
