# One fleet of scripted agents on kslate and its peers; see docs/reference/compare.md. COMPARE holds further flags, as in
# `make compare COMPARE='--seeds 7 8'`.
.PHONY: compare

compare: all
	@scripts/setup.sh libraries compare
	PYTHONPATH=bench:scripts:sdk/python/src build/tools/libraries/bin/python -m compare $(COMPARE)
