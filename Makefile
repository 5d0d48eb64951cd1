BIN := .venv/bin
# One more than the cores, since many tests wait for a process or a server.
WORKERS = $(shell expr $$(nproc) + 1)

# The tests start our commands hundreds of times, and each would compile them again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test bench model setup

demo: setup
	@$(BIN)/backbench demo

test: setup
	@sh scripts/install-system-packages.sh --for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(WORKERS) --maxprocesses 4 --dist loadfile

# The figures in docs/figures.md. Keep the machine otherwise idle.
bench: setup
	test -e runs/plan-only/reward_model.json || $(BIN)/python benchmarks/plan_only.py
	$(BIN)/python benchmarks/pair_accuracy.py
	$(BIN)/python benchmarks/plan_choice.py
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/jobs.py
	$(BIN)/python benchmarks/reward_speed.py
	$(BIN)/python benchmarks/label_agreement.py
	$(BIN)/python benchmarks/detection.py
	$(BIN)/python benchmarks/hook_speed.py
	$(BIN)/python benchmarks/triage.py
	$(BIN)/python benchmarks/growth.py
	$(BIN)/python benchmarks/growth_recovery.py
	$(BIN)/python benchmarks/growth_backbench.py

# Retrains the shipped model, in about an hour and a half on two cores.
model: setup
	rm -rf runs/shipped
	$(BIN)/python train.py $(sort $(wildcard data/train/*.jsonl)) --out runs/shipped \
		--base MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli --lora-rank 16 --max-tokens 1024 \
		--epochs 1 --situations-per-step 16 --learning-rate 6e-4 --dev-share 0
	cp runs/shipped/* reward_model/shipped/

setup:
	@sh scripts/install-system-packages.sh
	@sh scripts/make-venv.sh
