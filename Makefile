PYTHON ?= python3
BIN := .venv/bin
PIP_INSTALL ?= $(BIN)/python -m pip install
INSTALLED := .venv/installed
TOOLS := .venv/installed-tools

.PHONY: demo test lint docs site paper constraints

demo: $(INSTALLED)
	@$(BIN)/fsdask run experiments/demo.toml --archive archives/demo --fuse --report
	@echo
	@$(BIN)/fsdask lock archives/demo --dataset planted_groups --out archives/demo-signature.json \
		> /dev/null
	@$(BIN)/python experiments/demo_cohort.py archives/demo-cohort.csv
	@echo "This is how it does on a second synthetic cohort, archives/demo-cohort.csv:"
	@echo
	@$(BIN)/fsdask validate archives/demo-signature.json archives/demo-cohort.csv \
		--target diagnosis --report archives/demo-validation.html

# Many tests wait for other processes, so three at once keep two cores busy.
# OpenBLAS's idle threads would spin, and take time from the other tests.
test: $(TOOLS)
	OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest --numprocesses 3 --dist loadfile

lint: $(TOOLS)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/python -m fsdask.report.reference.measures_page > docs/reference/measures.md
	$(BIN)/python -m fsdask.report.reference.selectors_page > docs/reference/selectors.md

# A dead link or anchor is a warning, and a warning fails the build. Sphinx repeats a page's
# warnings only if it reads the page again, so every build starts afresh.
site: $(TOOLS)
	rm -rf build/site build/doctrees
	$(BIN)/sphinx-build --quiet --fail-on-warning --doctree-dir build/doctrees docs build/site
	@echo "Open build/site/index.html in a browser."

paper: $(INSTALLED)
	$(BIN)/fsdask run experiments/paper.toml --archive archives/paper
	$(BIN)/python experiments/reproduce_paper.py archives/paper --figure archives/figure1.png

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP_INSTALL) --quiet --constraint constraints.txt --editable .
	touch $@

$(TOOLS): $(INSTALLED)
	$(PIP_INSTALL) --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# Pins the newest releases. Use the oldest Python that fsdask supports.
constraints:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/python -m pip install --quiet --editable ".[dev]"
	echo "# The test environment. Renew it with 'make constraints'." > constraints.txt
	build/pins/bin/python -m pip freeze --exclude-editable >> constraints.txt
