PYTHON ?= python3
HOST ?= 127.0.0.1
PORT ?= 8000
IMAGE ?= greenroom
BUILDAH ?= buildah
BUILD_FLAGS ?=
# Test processes. There are more than two cores need, because tests also wait for time limits.
WORKERS ?= 4
BIN := .venv/bin

.PHONY: run test lint image image-check

run: .venv/installed
	$(BIN)/greenroom serve --host $(HOST) --port $(PORT)

test: .venv/installed-dev
	$(BIN)/python -m compileall -q app migrations  # The tests start many interpreters.
	$(BIN)/pytest -n $(WORKERS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# As root, with buildah and debootstrap. It needs neither a container engine nor an image registry.
image: build/base
	base=$$($(BUILDAH) from scratch) && $(BUILDAH) add --quiet $$base build/base / \
	  && $(BUILDAH) commit --quiet --rm $$base $(IMAGE)-base
	$(BUILDAH) build --isolation chroot --format docker --pull-never $(BUILD_FLAGS) \
	  --build-arg BASE=$(IMAGE)-base --tag $(IMAGE) .

image-check:
	BUILDAH="$(BUILDAH)" $(PYTHON) scripts/check_image.py $(IMAGE)

build/base:
	rm -rf $@.partial && mkdir -p $@.partial
	debootstrap --variant=minbase --include=ca-certificates,python3-venv,python-is-python3 \
	  bookworm $@.partial $(DEBIAN_MIRROR)
	rm -r $@.partial/var/cache/apt/archives/*.deb $@.partial/dev/*
	mv $@.partial $@

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@
