# "make fuzz" runs libFuzzer on each reader, under the sanitizers; "make -j3 fuzz" on all at once.
# The project's scenario files are the seeds.  Inputs that it finds are kept in $(FUZZ).

FUZZ = $(BUILD)/fuzz
FUZZ_CC = clang
FUZZ_SECONDS = 600
FUZZ_ENDINGS = sql spec yaml
FUZZ_GOALS = $(FUZZ_ENDINGS:%=fuzz-%)
FUZZ_CFLAGS = -std=gnu11 -O1 -g $(SANITIZERS) -fno-sanitize-recover=all
FUZZ_OBJS = $(patsubst %.c,$(FUZZ)/%.o,$(wildcard client/scenario/*.c client/sql/*.c) client/status.c client/containers.c \
	common/anomaly.c)

$(FUZZ_OBJS): $(FUZZ)/%.o: %.c $(wildcard client/scenario/*.h client/sql/*.h)
	@mkdir -p $(@D)
	$(FUZZ_CC) $(FUZZ_CFLAGS) -fsanitize=fuzzer-no-link $(CLIENT_CPPFLAGS) -c -o $@ $<

$(FUZZ_ENDINGS:%=$(FUZZ)/read-%): $(FUZZ)/read-%: test/fuzz/fuzz_reader.c $(FUZZ_OBJS)
	$(FUZZ_CC) $(FUZZ_CFLAGS) -fsanitize=fuzzer $(CLIENT_CPPFLAGS) -DENDING='"$*"' -o $@ $^ \
		$(CLIENT_LIBS)

fuzz: $(FUZZ_GOALS)

# G_SLICE lets the sanitizers see each of GLib's allocations.
$(FUZZ_GOALS): fuzz-%: $(FUZZ)/read-%
	mkdir -p $(FUZZ)/corpus-$*
	find scenarios test -name '*.$*' -exec cp -t $(FUZZ)/corpus-$* {} +
	G_SLICE=always-malloc G_DEBUG=fatal-warnings $< -max_total_time=$(FUZZ_SECONDS) -timeout=20 \
		-max_len=4096 -verbosity=0 -print_final_stats=1 -artifact_prefix=$(FUZZ)/$*- \
		$(FUZZ)/corpus-$*

tidy/test/fuzz/%: TIDY_CPPFLAGS = $(CLIENT_CPPFLAGS) -DENDING='"yaml"'

.PHONY: fuzz $(FUZZ_GOALS)
