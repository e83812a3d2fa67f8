PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
FRAUD := build/fraud

.PHONY: demo example test lint bench kafka

# Replay the Statlog Shuttle data that river bundles.
demo: .venv/.product
	$(BIN)/stream-nb run "$$($(BIN)/python -c 'from river.datasets import Shuttle; print(Shuttle().path)')" --label anomaly

# The worked example of docs/late-labels.md.
example: .venv/.product
	$(BIN)/python docs/examples/fraud_log.py $(FRAUD)
	$(BIN)/stream-nb run $(FRAUD)/events.jsonl --labels $(FRAUD)/labels.jsonl --label fraud --id id --time time \
		--output $(FRAUD)/predictions.jsonl --state $(FRAUD)/state

test: .venv/.test
	$(BIN)/pytest -q -n 2 --dist loadgroup

lint: .venv/.lint .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# An installed package has its bytecode, so start-up is timed with it.
bench: .venv/.bench .venv/.test
	$(BIN)/python -m compileall -q stream_nb connectors
	$(BIN)/python -m benchmarks $(ONLY)

# A broker on loopback, until Ctrl-C.
kafka: .venv/.test
	$(BIN)/python -m tests.kafka.broker

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
