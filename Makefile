# Every target sets up its own environment in .venv.
PYTHON ?= python3
BIN := .venv/bin
WORKERS := -n 2 --dist loadgroup --no-loadscope-reorder

.PHONY: figures verdict all-figures check test lint lab notebooks benchmark reference lock

figures: .venv/with-core
	$(BIN)/alcore reproduce --only figure1 --only figure2 --only figure3

verdict: .venv/with-core
	$(BIN)/alcore reproduce --only readings --only verdict --only findings

all-figures: .venv/with-benchmark
	$(BIN)/alcore reproduce --all

check: lint .venv/with-test
	$(BIN)/pytest -q $(WORKERS) $(filter-out tests/test_docs.py,$(wildcard tests/test_*.py)) \
		tests/base tests/native tests/selection

test: .venv/with-test
	JUPYTER_PREFER_ENV_PATH=1 $(BIN)/pytest $(WORKERS) --nbval --nbval-current-env \
		--nbval-sanitize-with tests/nbval.cfg tests benchmarks notebooks

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The notebooks link to docs/ and figures/, so the whole clone is served.
lab: .venv/with-lab
	JUPYTER_PREFER_ENV_PATH=1 $(BIN)/jupyter lab --notebook-dir=. notebooks/00_tour.ipynb

notebooks: .venv/with-test
	JUPYTER_PREFER_ENV_PATH=1 $(BIN)/jupyter nbconvert --execute --inplace \
		--ExecutePreprocessor.record_timing=False --CoalesceStreamsPreprocessor.enabled=True \
		--ExecutePreprocessor.store_widget_state=False \
		notebooks/*.ipynb benchmarks/*.ipynb

benchmark: .venv/with-benchmark
	mkdir -p build
	JUPYTER_PREFER_ENV_PATH=1 $(BIN)/papermill --cwd benchmarks --log-output \
		-f benchmarks/full.yaml -p out ../figures benchmarks/benchmark.ipynb build/benchmark.ipynb

reference: .venv/with-core
	$(BIN)/python docs/reference.py

# A suffix such as +cpu names a build that not every machine can get.
lock: .venv/with-test
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > requirements.lock

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "alcore needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# requirements.lock has the versions behind the committed figures. A newer Python may lack them.
# seqeval, which is pure Python, is published only as source.
.venv/with-%: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install -q --only-binary :all: --no-binary seqeval -c requirements.lock -e '.$(EXTRA)' \
		|| { echo 'The recorded versions do not install here; taking the newest.'; \
		$(BIN)/pip install -q --prefer-binary -e '.$(EXTRA)'; }
	touch $@

EXTRA = $(if $(filter core,$*),,[$*])
