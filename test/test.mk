# Goals that run the tests on what is installed; "make test" installs first.

RUN_PYTEST = PG_CONFIG='$(PG_CONFIG)' $(TEST_PYTHON) -m pytest --build=$(BUILD)
SUITES = $(if $(SUITE),$(SUITE:%='test/test_regress.py::test_regress[%]'),test/test_regress.py)

SANITIZERS = -fsanitize=address,undefined -fno-omit-frame-pointer

# A process for each core, and at most four, since each runs servers and clients of its own.
IN_PARALLEL = --numprocesses=auto --maxprocesses=4 --dist=loadfile

run-tests: all unit-tests
	$(RUN_PYTEST) $(IN_PARALLEL) $(SELECTION) $(TESTS)

regress: $(STAGE)/$(shlib) $(CLIENT)
	$(RUN_PYTEST) $(PYTEST_FLAGS) $(SUITES)

accept: PYTEST_FLAGS = --accept
accept: regress

valgrind: PYTEST_FLAGS = --checker=valgrind
valgrind: regress

sanitize:
	$(MAKE) --no-print-directory regress BUILD=$(BUILD)-sanitize \
		COPT='$(COPT) $(SANITIZERS) -DUSE_ASSERT_CHECKING' PYTEST_FLAGS=--checker=sanitizers

.PHONY: run-tests regress accept valgrind sanitize
