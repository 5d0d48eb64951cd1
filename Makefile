BIN := .venv/bin

.PHONY: demo test bench model setup

demo: setup
	@$(BIN)/backbench demo

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

bench: setup
	$(BIN)/python benchmarks/pair_accuracy.py
	$(BIN)/python benchmarks/plan_choice.py
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/reward_speed.py
	$(BIN)/python benchmarks/label_agreement.py
	$(BIN)/python benchmarks/detection.py
	$(BIN)/python benchmarks/hook_speed.py

# Retrains the shipped model.
model: setup
	rm -rf runs/shipped
	$(BIN)/python train.py $(sort $(wildcard data/train/*.jsonl)) --dev data/dev/mixed.jsonl --out runs/shipped
	cp runs/shipped/* reward_model/shipped/

setup:
	@sh scripts/install-system-packages.sh
	@sh scripts/make-venv.sh
