# The simulator; see docs/internals/testing.md. SIMULATE holds further flags, as in `make simulate SIMULATE='--seed 7'`.
SIMULATOR = PYTHONPATH=tests $(PYTHON) -m simulator --build $(BUILD)

.PHONY: simulate test-simulator

simulate: configure
	$(NINJA) kslate_simulator
	$(SIMULATOR) $(SIMULATE)

# Its seeds are fixed, so that a change of the code alone decides whether it passes.
test-simulator:
	$(SIMULATOR) --seed 1 --faults 800 --no-bugs
