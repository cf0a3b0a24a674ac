# Another Python, as in `make test PYTHON=python3.15`, gets an environment of its own.
VENV := .venv$(if $(PYTHON),-$(shell $(PYTHON) -c "import sys; print(sys.implementation.cache_tag)"))
BIN := $(VENV)/bin
OLDEST := $(VENV)-oldest
PYTEST := pytest -q -n 2 --dist loadfile

.PHONY: demo test refresh-docs pictures lint lower-bounds benchmark

demo: $(VENV)/plot.installed
	$(BIN)/lineal demo

test: $(VENV)/test.installed
	$(BIN)/$(PYTEST)

# Rewrite the output that the manual shows, which the tests compare with the real one.
refresh-docs: $(VENV)/test.installed
	$(BIN)/python -m tests.manual

# Redraw the guide's pictures, and the report's too if Chromium is installed.
pictures: $(VENV)/plot.installed
	$(BIN)/python docs/pictures/draw.py

lint: $(VENV)/test.installed $(VENV)/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Run this on the oldest Python allowed: old libraries have no wheels for newer ones.
lower-bounds: $(VENV)/lint.installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(OLDEST)
	$(BIN)/uv pip install --quiet --python $(OLDEST) --resolution lowest-direct --editable ".[test]"
	$(OLDEST)/bin/$(PYTEST)

benchmark: $(VENV)/benchmark.installed
	$(BIN)/python -m benchmarks $(SUITES)

$(BIN)/python:
	$(or $(PYTHON),python3) -m venv $(VENV)

# One stamp for each extra of pyproject.toml.
$(VENV)/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
