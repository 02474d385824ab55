# The history checker; see docs/internals/testing.md. SOAK, FAILOVER and PLANTED hold further flags, as in
# `make soak SOAK='--seed 7'`.
ROBUSTNESS = PYTHONPATH=tests:scripts $(PYTHON) -m robustness

.PHONY: soak failover planted-bugs

soak: all
	@scripts/setup.sh test
	$(ROBUSTNESS) --kills 200 $(SOAK)

failover: all
	@scripts/setup.sh test
	$(ROBUSTNESS) --failovers 100 $(FAILOVER)

planted-bugs: all
	@scripts/setup.sh test
	$(ROBUSTNESS).planted --build $(BUILD) $(PLANTED)
