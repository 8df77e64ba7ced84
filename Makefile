PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: install chat test postgres peers

install: .venv/installed

chat: install
	@$(BIN)/python examples/chatbot.py $(ARGS)

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

postgres: .venv/postgres

peers: .venv-peers/installed

.venv/postgres: | .venv/installed
	micromamba create --quiet --yes --prefix "$(CURDIR)/$@" --channel conda-forge postgresql pgvector

.venv-peers/installed: pyproject.toml benchmarks/speed/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet \
		--editable ".[onnx,postgres]" --requirement benchmarks/speed/requirements.txt
	touch $@

.venv/installed: pyproject.toml constraints.txt
	@echo "Installing into .venv; the first time takes a few minutes."
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable ".[agents,classic,dashboard,onnx,postgres,tabular,dev]"
	touch $@
