PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# Many tests start Python again, so bytecode is kept. A third worker runs while another waits.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= \
	$(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder

.PHONY: install chat check test quick postgres peers lowest

install: .venv/installed

chat: install
	@$(BIN)/python examples/chatbot.py $(ARGS)

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: check
	$(PYTEST) $(ARGS)

quick: check
	$(PYTEST) -m "not slow" -k "not postgres and not pgvector" $(ARGS)

postgres: .venv/postgres

peers: .venv-peers/installed

# Installs the built wheel with each direct dependency at its lower bound, and uses it. torch is
# the exception: pip installs the pinned one first, and uv then keeps it.
lowest:
	rm -rf build/lowest
	$(PYTHON) -m venv build/lowest
	build/lowest/bin/python -m pip install --quiet --constraint constraints.txt torch uv
	build/lowest/bin/uv build --quiet --wheel --out-dir build/lowest
	build/lowest/bin/uv pip install --quiet --python build/lowest --resolution lowest-direct \
		--requirements pyproject.toml build/lowest/*.whl
	cd build/lowest && bin/python ../../tests/lower_bounds.py

.venv/postgres: | .venv/installed
	micromamba create --quiet --yes --prefix "$(CURDIR)/$@" --channel conda-forge postgresql pgvector

.venv-peers/installed: pyproject.toml benchmarks/speed/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet \
		--editable ".[postgres]" --requirement benchmarks/speed/requirements.txt
	touch $@

.venv/installed: pyproject.toml constraints.txt
	@echo "Installing into .venv; the first time takes a few minutes."
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable ".[agents,classic,dashboard,postgres,server,tabular,dev]"
	touch $@
