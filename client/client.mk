# The client, build/isolate.  Of the server's files it uses only psql's lexer, linked
# statically, so one binary serves every supported version.

CLIENT = build/isolate

# Without libmariadb, or with WITH_MYSQL=no, the client has no engine for MySQL and MariaDB.
WITH_MYSQL ?= $(shell pkg-config --exists libmariadb && echo yes || echo no)
ifeq ($(WITH_MYSQL),yes)
MYSQL_SOURCES = $(wildcard client/engine/mysql/*.c client/engine/mysql/*/*.c)
endif

CLIENT_SOURCES = $(wildcard client/*.c client/*/*.c client/engine/postgres/*.c) $(MYSQL_SOURCES)
CLIENT_OBJS = $(CLIENT_SOURCES:%.c=$(BUILD)/%.o) $(COMMON_SOURCES:%.c=$(BUILD)/client/%.o) \
	$(BUILD)/client/library_files.o $(BUILD)/client/manual_files.o $(BUILD)/client/bundles.o
LIBRARY_FILES = $(sort $(wildcard scenarios/*/*.sql scenarios/*/*.yaml))

# A server's lib directory may hold its own copies of other libraries, so it is searched
# only if the system has no libpq.
CLIENT_PACKAGES := glib-2.0 jansson libmicrohttpd libcurl zlib sqlite3 libedit yaml-0.1 \
	$(shell pkg-config --exists libpq && echo libpq) $(if $(MYSQL_SOURCES),libmariadb)
ifeq ($(filter libpq,$(CLIENT_PACKAGES)),)
SERVER_LIBPQ = -L$(libdir) -Wl,-rpath,$(libdir) -lpq
endif
server_archive = $(firstword $(wildcard $(pkglibdir)/lib$1.a $(libdir)/lib$1.a) -l$1)

# The oldest that will do: about those of RHEL 9.  GLib's headers warn of any newer call.
CLIENT_MINIMUMS = glib-2.0 >= 2.68, jansson >= 2.14, libmicrohttpd >= 0.9.71, libcurl >= 7.76, \
	sqlite3 >= 3.34, yaml-0.1 >= 0.2 $(if $(SERVER_LIBPQ),,, libpq >= 14)

build/libraries-checked: client/client.mk
	@mkdir -p $(@D)
	@pkg-config --print-errors --exists '$(CLIENT_MINIMUMS)' && touch $@

CLIENT_CFLAGS = -std=gnu11 -O2 -g -Wall -Wextra -Wshadow -Wmissing-prototypes -Wformat-security \
	-fstack-protector-strong $(COPT)
# Every PostgreSQL header comes from the one server: the system's libpq may be of another version.
CLIENT_CPPFLAGS := -Iclient -I. -D_GNU_SOURCE $(if $(MYSQL_SOURCES),-DWITH_MYSQL) \
	-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68 \
	$(shell pkg-config --cflags $(filter-out libpq,$(CLIENT_PACKAGES))) \
	-isystem $(includedir_internal) -idirafter $(includedir_server) -idirafter $(includedir) \
	-idirafter $(BUILD)/include \
	-DISOLATE_VERSION='"$(ISOLATE_VERSION)"' \
	-DISOLATE_DLSUFFIX='"$(DLSUFFIX)"' \
	-DISOLATE_PG_CONFIG='"$(firstword $(wildcard $(bindir)/pg_config) pg_config)"'
CLIENT_LIBS := $(foreach name,pgfeutils pgcommon pgport,$(call server_archive,$(name))) \
	$(shell pkg-config --libs $(CLIENT_PACKAGES)) $(SERVER_LIBPQ) -lm

all: $(CLIENT)
$(CLIENT_OBJS): | build/libraries-checked

$(CLIENT): $(CLIENT_OBJS) build/server-version
	$(CC) $(CLIENT_CFLAGS) -o $@ $(CLIENT_OBJS) $(CLIENT_LIBS)

# Rebuild when libmariadb comes or goes.
$(BUILD)/client/engine/choice.o: $(BUILD)/with-mysql
$(BUILD)/with-mysql: FORCE
	@mkdir -p $(@D)
	@echo $(WITH_MYSQL) | cmp -s - $@ || echo $(WITH_MYSQL) >$@

$(BUILD)/client/%.o: client/%.c client/client.mk isolate.control
	@mkdir -p $(@D)
	$(CC) $(CLIENT_CFLAGS) $(CLIENT_CPPFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/client/common/%.o: common/%.c client/client.mk
	@mkdir -p $(@D)
	$(CC) $(CLIENT_CFLAGS) -DFRONTEND $(CLIENT_CPPFLAGS) -MMD -MP -c -o $@ $<

# The directories are prerequisites so that a removed file is noticed.
$(BUILD)/client/library_files.o: $(LIBRARY_FILES) $(wildcard scenarios/*/) client/store/library.h
	@mkdir -p $(@D)
	client/store/embed library_files $(LIBRARY_FILES) >$(@:.o=.c)
	$(CC) $(CLIENT_CFLAGS) $(CLIENT_CPPFLAGS) -c -o $@ $(@:.o=.c)

include client/mcp/mcp.mk client/web/page/page.mk
-include $(CLIENT_OBJS:.o=.d)
