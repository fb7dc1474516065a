PYTHON ?= python3
VENV := $(CURDIR)/.venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --reinstall-package ctprep
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
TINY := google/bert_uncased_L-2_H-128_A-2
export PYO3_PYTHON := $(BIN)/python
# Without bytecode on disk, every import of TensorFlow takes ten seconds longer.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench programs

# The whole job with BERT-Tiny, from a made-up archive to demo/trends/report.html.
demo: $(BIN)/uv
	$(INSTALL) ".[train]"
	rm -rf demo && mkdir demo
	cd demo && $(BIN)/python -m ctprep.synthetic raw --vocab $(TINY) --weeks 8 --train train.csv
	cd demo && $(BIN)/ctprep build-corpus raw/*.jsonl.gz
	cd demo && $(BIN)/ctprep make-instances --dupe-factor 10
	cd demo && $(BIN)/python -m trainer.pretrain --model $(TINY) --batch-size 32 --steps 100
	cd demo && $(BIN)/python -m trainer.finetune --train train.csv --epochs 5
	cd demo && $(BIN)/python -m trainer.distil --pool 3000 --epochs 4
	cd demo && $(BIN)/ctprep label raw/*.jsonl.gz
	cd demo && $(BIN)/ctprep sample raw/*.jsonl.gz -n 800 --predictions labels
	cd demo && $(BIN)/python -m ctprep.synthetic --fill sample.csv
	cd demo && $(BIN)/ctprep trends labels --gold sample.csv

# The tests run on the installed wheel, not on the checkout.
test: $(BIN)/uv programs
	$(INSTALL) ".[train,ray]" --group test
	$(MAKE) lint
	cargo test --locked
	$(PYTEST)
	KERAS_BACKEND=jax $(PYTEST) -m engine tests/training

lint:
	cargo fmt --all --check
	rustfmt --check fuzz/fuzz_targets/*.rs
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy

bench: $(BIN)/uv programs
	$(INSTALL) ".[train]" --group bench
	$(INSTALL) --target $(VENV)/tokenizers-1 --no-deps "tokenizers>=1,<2"
	$(BIN)/python -m benches.rivals.compare $(OPTIONS)

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv

# Chromium shows the report, `ip` isolates Ray, and igzip is the limit that benchmarks measure
# against. Where they cannot be installed, the tests that need them are skipped.
programs:
	@if [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && \
	    ! { command -v chromium && command -v ip && command -v igzip; } >/dev/null; then \
	    apt-get update -qq && apt-get install -y -qq chromium iproute2 isal; \
	fi
