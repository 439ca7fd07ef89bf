PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
READY := .venv/ready
CONFIGS ?= configs/*.yaml

.PHONY: run test quick lint wheel setup clean

run: $(READY)
	"$(BIN)/cgra" run $(CONFIGS)

test: $(READY)
	"$(BIN)/pytest" -n auto -rs

# A sample of every part of the suite, in under two minutes on two cores.
quick: $(READY)
	"$(BIN)/python" -m pytest -n auto -p tests.support.quick

# Only in the wheel do mapper/, models/ and sim/ lie inside the package, where these tools look.
lint: wheel
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	cd dist/unpacked && "$(BIN)/lint-imports" --no-cache ../../pyproject.toml
	cd dist/unpacked && "$(BIN)/mypy" --config-file ../../pyproject.toml -p cgra

wheel: $(READY)
	rm -rf dist
	"$(BIN)/python" -m build --quiet
	"$(BIN)/python" -m zipfile --extract dist/*.whl dist/unpacked

setup: $(READY)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --editable '.[dev]'
	touch $@

clean:
	rm -rf .venv build dist *.egg-info
