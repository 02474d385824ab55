.PHONY: dist package fixtures lint-packaging

dist: all
	@packaging/dist.sh $(BUILD) build

package: all
	@scripts/setup.sh package
	cpack --config $(BUILD)/CPackConfig.cmake -B build
	@rm -rf build/_CPack_Packages

fixtures: all
	@scripts/setup.sh test
	PYTHONPATH=scripts $(PYTHON) tests/e2e/support/kept_stores.py

lint: lint-packaging

lint-packaging:
	@scripts/setup.sh lint
	$(MYPY) --strict packaging/manual
	shellcheck packaging/*.sh packaging/debian/*
