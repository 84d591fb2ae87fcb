PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
DATA ?= $(error Name the data folder: make $@ DATA=FOLDER)
export ORT_DISABLE_TELEMETRY := 1

.PHONY: bench bench-install model demo protos lint-protos install redis test lint chromium postgresql npm
.PHONY: test-bounds test-wheel test-versions test-spark test-opensearch test-deploy

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

redis:
	scripts/system-package redis-server redis-server redis

chromium:
	scripts/system-package chromium chromium chromium

postgresql:
	command -v initdb >/dev/null || scripts/system-package pg_ctlcluster postgresql postgresql

npm:
	scripts/system-package npm npm node

test: install redis chromium postgresql npm
	$(BIN)/python -m scripts.run_kernels # once, so that the workers need not each compile
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Kernels check no bounds, so their tests run once more with numba's checks on.
test-bounds: install
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest tests/core --ignore tests/core/test_kernel_cache.py

test-wheel: install
	$(BIN)/pytest -m wheel tests/test_wheel.py

test-versions: redis
	scripts/test-versions

test-spark: install
	scripts/system-package java default-jre-headless openjdk@17
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[spark]'
	$(BIN)/pytest -m spark

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

protos: install
	scripts/protos

# $(call conda-forge,NAME,PACKAGES) installs programs into .tools/NAME.
define conda-forge
@command -v micromamba >/dev/null || { echo "Please install micromamba, which fetches $(2)" >&2; exit 1; }
micromamba create --yes --quiet --prefix $(CURDIR)/.tools/$(1) --channel conda-forge $(2)
endef

.tools/protos/bin/buf:
	$(call conda-forge,protos,buf grpcurl)

lint-protos: install .tools/protos/bin/buf
	.tools/protos/bin/buf lint
	rm -rf build/protos && mkdir -p build/protos && scripts/protos build/protos
	diff -r -x __init__.py -x __pycache__ build/protos/weiseg/v1 weiseg/v1

.tools/deploy/bin/helm:
	$(call conda-forge,deploy,docker-compose etcd kubernetes-client kubernetes-helm kubernetes-server prometheus)

.tools/deploy/bin/promtool: | .tools/deploy/bin/helm
	scripts/promtool $(@D)

test-deploy: install redis .tools/deploy/bin/promtool
	$(BIN)/pytest -m deploy tests/deploy

.tools/opensearch/bin/opensearch:
	$(call conda-forge,opensearch,opensearch)

test-opensearch: install .tools/opensearch/bin/opensearch
	$(BIN)/pytest -m opensearch tests/integrations

demo: install redis
	$(BIN)/python scripts/demo.py

bench-install: install redis
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'

# pkuseg's shipped model is only in the source archive of its last release.
build/pkuseg/default:
	$(BIN)/pip download --quiet --no-deps --no-build-isolation --dest build/pkuseg pkuseg==0.0.25
	tar -xzf build/pkuseg/pkuseg-0.0.25.tar.gz -C build/pkuseg --strip-components 3 pkuseg-0.0.25/pkuseg/models/default

bench: bench-install chromium build/pkuseg/default
	$(BIN)/python -m benchmarks.models $(DATA) time-default default fast
	$(BIN)/python -m benchmarks.speed $(DATA)
	$(BIN)/python -m benchmarks.search $(DATA)
	$(BIN)/python -m benchmarks.inputs $(DATA)
	$(BIN)/python -m benchmarks.starting
	$(BIN)/python -m benchmarks.analysis $(DATA) --only speed
	$(BIN)/python -m benchmarks.analysis $(DATA) --only footprint
	$(BIN)/python -m benchmarks.new_words $(DATA) speed
	$(BIN)/python -m benchmarks.page $(DATA)
	$(BIN)/python -m benchmarks.scaling $(DATA) --only segmenting --only pool
	$(BIN)/python -m benchmarks.loop $(DATA) round-time
	$(BIN)/python -m benchmarks.serving $(DATA)
	$(BIN)/python -m benchmarks.selector $(DATA)
	$(BIN)/python -m benchmarks.load $(DATA)

model: install
	$(BIN)/python scripts/build_zh.py $(DATA)/open
	$(BIN)/python scripts/build_word_scorer.py $(DATA)/open
