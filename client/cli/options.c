#include "cli/cli.h"

#define LONGEST_TIMEOUT 86400

/* The options that need checking, as typed. */
typedef struct Typed
{
    GStrv levels;
    char *unit;
    char *format;
} Typed;

/* One list takes all that name a server, so that servers are compared in the order named. */
static gboolean
add_server(const char *option, const char *value, gpointer invocation, GError **error)
{
    ServerOptions server = {0};

    if (g_str_equal(option, "--pg-config"))
        server.pg_config = g_strdup(value);
    else if (g_str_equal(option, "--mysqld"))
        server.mysqld = g_strdup(value);
    else if (!g_str_equal(option, "--engine"))
        server.dbname = g_strdup(value);
    else if (!engine_parse(value, &server.engine, error))
        return FALSE;
    g_array_append_val(((Invocation *) invocation)->variations.servers, server);
    return TRUE;
}

/* Whether an --engine only says which kind of server another option names. */
static gboolean
is_spelt_out(EngineKind engine, const GArray *servers)
{
    array_foreach(const ServerOptions, other, servers)
    {
        if (other->dbname != NULL && engine_dialect(server_engine(other)) == engine_dialect(engine))
            return TRUE;
        if (engine == ENGINE_POSTGRES ? other->pg_config != NULL
                                      : engine == ENGINE_MYSQL && other->mysqld != NULL)
            return TRUE;
    }
    return FALSE;
}

/* A command that takes one server gets the last of each option. */
static void
merge_server(ServerOptions *lone, const ServerOptions *server)
{
    lone->engine = server->engine != ENGINE_UNSET ? server->engine : lone->engine;
    lone->dbname = server->dbname != NULL ? server->dbname : lone->dbname;
    lone->pg_config = server->pg_config != NULL ? server->pg_config : lone->pg_config;
    lone->mysqld = server->mysqld != NULL ? server->mysqld : lone->mysqld;
}

/* Leaves one entry for each server to compare.  If they speak alike, files are read that way. */
static void
list_servers(GArray *servers, const ServerOptions *lone)
{
    guint dialects = 0;

    for (guint i = servers->len; i-- > 0;)
    {
        EngineKind engine = g_array_index(servers, ServerOptions, i).engine;

        if (engine != ENGINE_UNSET && is_spelt_out(engine, servers))
            g_array_remove_index(servers, i);
    }
    array_foreach(ServerOptions, server, servers)
    {
        server->superuser = lone->superuser;
        server->extensions = lone->extensions;
        if (server->mysqld != NULL)
            server->engine = ENGINE_MYSQL;
        else if (server->pg_config != NULL && servers->len > 1)
            server->engine = ENGINE_POSTGRES;
        dialects |= 1U << engine_dialect(server_engine(server));
    }
    if (dialects == (1U << DIALECT_POSTGRES | 1U << DIALECT_MYSQL))
        scenarios_force_engine(ENGINE_UNSET);
}

static gboolean
settle_servers(Invocation *invocation, const Command *command, GError **error)
{
    ServerOptions *lone = &invocation->options.server;
    GArray *servers = invocation->variations.servers;

    array_foreach(const ServerOptions, server, servers)
        merge_server(lone, server);

    EngineKind named = lone->engine;

    if (lone->dbname != NULL)
        lone->engine = server_engine(lone);
    else if (named == ENGINE_UNSET && lone->mysqld != NULL)
        lone->engine = ENGINE_MYSQL;
    if ((command->traits & (WATCHES_PROGRAM | SENDS_REQUESTS)) &&
        (engine_dialect(named) != DIALECT_POSTGRES || server_engine(lone) != ENGINE_POSTGRES))
        return status_fail(error, STATUS_BAD_INPUT,
                           "%s needs PostgreSQL, as it works from inside the server",
                           command->name);
    if (!(command->traits & COMPARES) && named != ENGINE_UNSET &&
        engine_dialect(named) != engine_dialect(lone->engine))
        return status_fail(error, STATUS_BAD_INPUT,
                           "-d names a %s server, but --engine is %s; a MySQL or MariaDB server is "
                           "named as in mysql://user@host",
                           engine_title(lone->engine), engine_name(named));
    scenarios_force_engine(lone->engine);
    if (command->traits & COMPARES)
        list_servers(servers, lone);

    gboolean some_private = lone->dbname == NULL;

    for (guint i = 0; (command->traits & COMPARES) && i < servers->len; i++)
        some_private |= g_array_index(servers, ServerOptions, i).dbname == NULL;
    return !some_private ||
           servers_leave_environment((ServerOptions *) servers->data, servers->len, error);
}

static gboolean
check(Invocation *invocation, const Command *command, const Typed *typed, GError **error)
{
    OpsOptions *options = &invocation->options;

    if (command->arguments == NULL && invocation->arguments[0] != NULL)
        return status_fail(error, STATUS_BAD_INPUT, "%s takes no argument, but got \"%s\"",
                           command->name, invocation->arguments[0]);
    if (!(options->run.timeout > 0 && options->run.timeout <= LONGEST_TIMEOUT))
        return status_fail(error, STATUS_BAD_INPUT, "--timeout must be above 0 and at most %d",
                           LONGEST_TIMEOUT);
    for (char **level = typed->levels; level != NULL && *level != NULL; level++)
    {
        if (!level_parse(*level, &options->run.level, error))
            return FALSE;
        g_array_append_val(invocation->variations.levels, options->run.level);
    }
    if (!settle_servers(invocation, command, error))
        return FALSE;
    if (typed->unit != NULL && !unit_parse(typed->unit, &options->run.unit, error))
        return FALSE;
    if (!report_format_parse(typed->format, command->formats, &invocation->report.format, error))
        return FALSE;
    options->run.inspect = options->run.glance = invocation->report.format == FORMAT_HTML;
    if (invocation->report.format == FORMAT_ISOLATIONTESTER)
        options->run.wanted = WANT_TRANSCRIPT;
    options->named_files = (const char *const *) invocation->arguments;
    return TRUE;
}

gboolean
parse_count(const char *option, const char *value, guint64 most, guint64 *count, GError **error)
{
    return g_ascii_string_to_unsigned(value, 10, 1, most, count, NULL) ||
           status_fail(error, STATUS_BAD_INPUT, "%s takes a number from 1 to %" G_GUINT64_FORMAT,
                       option, most);
}

void
options_add(GArray *options, const GOptionEntry *entries)
{
    for (; entries->long_name != NULL; entries++)
        g_array_append_vals(options, entries, 1);
}

/* Text is taken as G_OPTION_ARG_FILENAME, which passes its bytes on whatever the locale. */
static void
add_entries(GArray *options, const Command *command, Invocation *invocation, Typed *typed,
            const char *formats)
{
    const GOptionEntry scenarios[] = {
        {"isolation", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &typed->levels,
         command->traits & COMPARES ? "A level to compare; repeat it, or a server, for more"
                                    : "Run every transaction at this level",
         "LEVEL"},
        {"unit", 0, 0, G_OPTION_ARG_FILENAME, &typed->unit,
         "Judge each \"transaction\" or each whole \"session\"", "UNIT"},
        {"load-extension", 0, 0, G_OPTION_ARG_FILENAME_ARRAY,
         &invocation->options.server.extensions,
         "Create this extension before each scenario, as pg_regress does", "NAME"},
        {0}};
    const GOptionEntry report[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &typed->format, formats, "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &invocation->output_path,
         "Write the report to this file", "FILE"},
        {0}};
    const GOptionEntry verdict[] = {{"strict", 0, 0, G_OPTION_ARG_NONE,
                                     &invocation->options.run.strict, "Fail on notes too", NULL},
                                    {0}};
    const GOptionEntry server[] = {
        {"dbname", 'd', G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, add_server,
         command->traits & (WATCHES_PROGRAM | SENDS_REQUESTS)
             ? "The application's database, named as in psql"
             : "Use a scratch database here, named as in psql or mysql://...",
         "DBNAME"},
        {"superuser", 0, 0, G_OPTION_ARG_NONE, &invocation->options.server.superuser,
         "Run scenarios as a superuser, which gives them a shell", NULL},
        {"timeout", 0, 0, G_OPTION_ARG_DOUBLE, &invocation->options.run.timeout,
         "Give up on a step after this long (" G_STRINGIFY(OPS_DEFAULT_TIMEOUT) ")", "SECONDS"},
        {0}};

    /* An alias or a wrapper may name its server whatever the command. */
    const GOptionEntry always[] = {
        {"pg-config", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, add_server,
         "Use this PostgreSQL for any private cluster", "PATH"},
        {"engine", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, add_server,
         "postgres, mysql or mariadb, whichever a scenario names", "ENGINE"},
        {"mysqld", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, add_server,
         "Use this MySQL or MariaDB for the private server", "PATH"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &invocation->arguments, NULL,
         command->arguments},
        {0}};

    if (command->traits & RUNS_SCENARIOS)
        options_add(options, scenarios);
    if (command->traits & (RUNS_SCENARIOS | WATCHES_PROGRAM))
        options_add(options, verdict);
    if (command->add_options != NULL)
        command->add_options(options, invocation);
    if (command->formats != 0)
        options_add(options, report);
    if (command->traits & USES_SERVER)
        options_add(options, server);
    options_add(options, always);
}

/* Of the option with this long name or, if that is NULL, with this letter. */
static gboolean
takes_value(const GArray *options, const char *name, char letter)
{
    for (const GOptionEntry *entry = (GOptionEntry *) options->data; entry->long_name != NULL;
         entry++)
        if (name != NULL ? g_str_equal(entry->long_name, name) : entry->short_name == letter)
            return entry->arg != G_OPTION_ARG_NONE;
    return FALSE;
}

/* Adds a word of short options, and says whether the next word is the last one's value. */
static gboolean
add_letters(GStrvBuilder *builder, const GArray *options, const char *word)
{
    const char *end = word + 1;
    gboolean valued = FALSE;

    while (*end != '\0' && !valued)
        valued = takes_value(options, NULL, *end++);

    g_autofree char *letters = g_strndup(word, end - word);

    g_strv_builder_add(builder, letters);
    if (*end != '\0')
        g_strv_builder_add(builder, end);
    return valued && *end == '\0';
}

/*
 * A copy of the words that GLib reads as getopt would.  "-j1" becomes "-j 1", and a
 * program's name gets "--" before it, so that its own options stay its own.
 */
static GStrv
spell_out(char **words, const GArray *options, const Command *command)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    gboolean is_value = TRUE; /* so is the command's name, in effect */

    for (; *words != NULL && (is_value || !g_str_equal(*words, "--")); words++)
    {
        const char *word = *words;
        gboolean is_option = !is_value && word[0] == '-' && word[1] != '\0';

        if (!is_value && !is_option && (command->traits & WATCHES_PROGRAM))
        {
            g_strv_builder_add(builder, "--");
            break;
        }
        if (is_option && word[1] != '-')
            is_value = add_letters(builder, options, word);
        else
        {
            g_strv_builder_add(builder, word);
            is_value = is_option && takes_value(options, word + 2, 0);
        }
    }
    for (; *words != NULL; words++)
        g_strv_builder_add(builder, *words);
    return g_strv_builder_end(builder);
}

gboolean
options_parse(Invocation *invocation, const Command *command, char **words, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GArray) options = g_array_new(TRUE, FALSE, sizeof(GOptionEntry));
    g_autofree char *program = g_strconcat("isolate ", command->name, NULL);
    g_autofree char *formats = report_format_names(command->formats);
    g_autoptr(GError) misuse = NULL;
    Typed typed = {0};

    g_set_prgname(program);
    g_option_context_set_summary(context, command->summary);
    invocation->options.run.timeout = OPS_DEFAULT_TIMEOUT;
    invocation->variations.levels = g_array_new(FALSE, FALSE, sizeof(Level));
    invocation->variations.servers = g_array_new(FALSE, FALSE, sizeof(ServerOptions));
    g_option_context_set_main_group(context,
                                    g_option_group_new(NULL, NULL, NULL, invocation, NULL));
    add_entries(options, command, invocation, &typed, formats);
    g_option_context_add_main_entries(context, (GOptionEntry *) options->data, NULL);

    g_auto(GStrv) spelt = spell_out(words, options, command);
    gboolean ok = g_option_context_parse_strv(context, &spelt, &misuse);

    if (invocation->arguments == NULL)
        invocation->arguments = g_new0(char *, 1);
    ok = ok ? check(invocation, command, &typed, error)
            : status_fail(error, STATUS_BAD_INPUT, "%s; try \"%s --help\"", misuse->message,
                          program);
    g_strfreev(typed.levels);
    g_free(typed.unit);
    g_free(typed.format);
    return ok;
}
