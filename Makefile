BUILD := build/release
JOBS ?= $(shell nproc)
# Debian's interpreter, which sees the python3-* packages.
PYTHON ?= /usr/bin/python3
RUFF := scripts/python-tool.sh ruff 0.16.9
MYPY := scripts/python-tool.sh mypy 2.3.0
FUZZ ?= json policy request mcp audit agents
FUZZ_SECONDS ?= 60
NINJA := ninja -C $(BUILD) -j$(JOBS)
PYTEST = $(PYTHON) -m pytest -q -n $$((3 * $(JOBS))) --maxprocesses 16 --dist loadgroup tests/e2e
CXX_FILES = $(shell find src tests bench -name node_modules -prune -o -name '*.cpp' -print -o -name '*.h' -print)

.PHONY: all configure demo docs test test-unit test-typescript test-studio test-heavy test-hosts sanitize fuzz bench lint lint-python format clean

all: configure
	$(NINJA) kslate keystone

configure:
	@scripts/setup.sh build
	@test -f $(BUILD)/build.ninja || cmake --preset release

demo: all
	$(PYTHON) examples/collision/run.py

test: all
	@scripts/setup.sh sdk test
	$(NINJA) kslate_tests kslate_scenarios kslate_simulator
	@$(MAKE) --no-print-directory --output-sync -j4 test-unit test-scenarios-embedded test-scenarios-postgres test-studio \
		test-simulator test-typescript
	$(PYTEST) -m 'not heavy'

test-heavy: all
	@scripts/setup.sh sdk test
	scripts/kube-tools.sh
	KSLATE_TEST_KUBE=required $(PYTEST) -m heavy

test-hosts: all
	@scripts/setup.sh hosts
	PYTHON=$(PYTHON) scripts/hosts.sh -n $(JOBS) --maxprocesses 8

test-unit:
	$(PYTHON) scripts/postgres_server.py $(BUILD)/tests/unit/kslate_tests --gtest_brief=1

test-scenarios-%:
	$(PYTHON) scripts/postgres_server.py $(BUILD)/tests/scenarios/kslate_scenarios --gtest_brief=1 --gtest_filter='*/$*.*'

test-typescript:
	scripts/typescript.sh test

test-studio:
	scripts/studio.sh test

sanitize: sanitize-asan sanitize-tsan

sanitize-%:
	@scripts/setup.sh build sdk test fuzz
	cmake --preset $*
	ninja -C build/$* -j$(JOBS) kslate keystone kslate_tests kslate_scenarios
	scripts/sanitize.sh $(PYTHON) $* $(SANITIZE)

fuzz:
	@scripts/setup.sh build fuzz
	cmake --preset fuzz
	ninja -C build/fuzz -j$(JOBS) kslate_fuzzers
	scripts/fuzz.sh $(FUZZ_SECONDS) $(FUZZ)

bench: all
	@scripts/setup.sh sdk bench
	$(NINJA) kslate_load
	PYTHONPATH=scripts:sdk/python/src $(PYTHON) bench/run.py --load $(BUILD)/bench/kslate_load $(BENCH)

lint-python:
	@scripts/setup.sh sdk libraries lint
	$(RUFF) check .
	$(RUFF) format --check .
	$(MYPY) --strict --python-executable build/tools/libraries/bin/python sdk/python/src bench scripts
	scripts/typecheck-examples.sh

lint: configure lint-python
	@scripts/setup.sh test
	scripts/eslint.sh
	scripts/studio.sh lint
	scripts/typescript.sh lint
	shellcheck .ci/run scripts/*.sh examples/*/*.sh
	! gofmt -d tests/independent_tree 2>&1 | grep .
	scripts/go.sh vet ./tests/independent_tree
	clang-format-19 --dry-run --Werror $(CXX_FILES)
	$(NINJA) kslate keystone kslate_tests kslate_scenarios kslate_simulator kslate_load kslate_fuzzers
	$(PYTHON) scripts/tidy.py $(BUILD) $(JOBS)

format:
	@scripts/setup.sh lint
	clang-format-19 -i $(CXX_FILES)
	$(RUFF) format .

docs: all
	PYTHONPATH=scripts $(PYTHON) scripts/reference.py

clean:
	rm -rf bin build

-include bench/compare/targets.mk packaging/targets.mk tests/robustness/targets.mk tests/simulator/targets.mk
