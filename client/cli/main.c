/*
 * main.c
 *    Picks the command, and turns its outcome into the exit status.
 */
#include "cli/cli.h"

#include <locale.h>
#include <string.h>

#include "scenario/suggest.h"

#define SCENARIOS (USES_SERVER | RUNS_SCENARIOS)
#define TEXT_OR_JSON (FORMAT_TEXT | FORMAT_JSON)

static const Command commands[] = {
    {"run", "[FILE|DIR|NAME...]", "Run schedules as written, and explain what happened", SCENARIOS,
     FORMAT_ALL & ~FORMAT_SARIF, command_run, run_add_options},
    {"step", "FILE|NAME", "Run a schedule a step at a time, with your own SQL in between",
     SCENARIOS, FORMAT_TEXT, command_step, step_add_options},
    {"explore", "FILE|NAME", "Try every interleaving of the sessions", SCENARIOS,
     TEXT_OR_JSON | FORMAT_HTML, command_explore, explore_add_options},
    {"shrink", "FILE|NAME", "Cut a scenario down to what its failure needs", SCENARIOS,
     TEXT_OR_JSON, command_shrink, shrink_add_options},
    {"fix", "FILE|NAME", "Find changes that remove the failure in every order", SCENARIOS,
     TEXT_OR_JSON, command_fix, fix_add_options},
    {"matrix", "[FILE|DIR|NAME...]", "Compare a scenario across isolation levels and servers",
     SCENARIOS | COMPARES, TEXT_OR_JSON, command_matrix, NULL},
    {"diff", "A [B]", "Show what differs between two runs, saved or fresh", SCENARIOS | COMPARES,
     TEXT_OR_JSON, command_diff, NULL},
    {"race", "COMMAND...", "Run an application's requests against each other, in every order",
     USES_SERVER | SENDS_REQUESTS, TEXT_OR_JSON | FORMAT_HTML | FORMAT_JUNIT, command_race,
     race_add_options},
    {"record", "[-- COMMAND...]", "Record an application, and report the statements that raced",
     USES_SERVER | WATCHES_PROGRAM, TEXT_OR_JSON | FORMAT_HTML | FORMAT_JUNIT | FORMAT_SARIF,
     command_record, record_add_options},
    {"list", "[FILE|DIR|NAME...]", "List the library, or other scenarios", 0, TEXT_OR_JSON,
     command_list, NULL},
    {"lint", "[FILE|DIR|NAME...]", "Check scenario files without running them", 0, TEXT_OR_JSON,
     command_lint, NULL},
    {"serve", NULL, "Open the workbench, to step through races in a browser", USES_SERVER, 0,
     command_serve, serve_add_options},
    {"mcp", NULL, "Serve an AI agent over MCP, on standard input and output", USES_SERVER, 0,
     command_mcp, workspace_add_options},
};

static void
print_usage(FILE *file)
{
    (void) fputs("isolate is a race detector for PostgreSQL transactions.\n\n"
                 "Usage:\n  isolate COMMAND [OPTION...] [ARGUMENT...]\n\nCommands:\n",
                 file);
    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++)
        (void) fprintf(file, "  %-8s %s\n", commands[i].name, commands[i].summary);
    (void) fputs("\nTry \"isolate run lost-update\", or \"isolate COMMAND --help\".\n", file);
}

static gboolean
refuse_command(const char *word, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++)
        g_ptr_array_add(names, (char *) commands[i].name);

    g_autofree char *advice = suggest(word, names);

    return status_fail(error, STATUS_BAD_INPUT, "unknown command \"%s\"; %s", word,
                       *word == '-' ? "options come after the command" : advice);
}

static gboolean
execute(Invocation *invocation, char **words, GError **error)
{
    if (g_str_equal(words[0], "help") && words[1] != NULL)
        return execute(invocation, (char *[]){words[1], "--help", NULL}, error);
    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(words[0], commands[i].name))
            return options_parse(invocation, &commands[i], words, error) &&
                   commands[i].execute(invocation, error);

    if (g_strv_contains((const char *const[]){"--help", "-h", "-?", "help", NULL}, words[0]))
        print_usage(stdout);
    else if (g_strv_contains((const char *const[]){"--version", "-V", NULL}, words[0]))
        puts("isolate " ISOLATE_VERSION);
    else
        return refuse_command(words[0], error);
    return TRUE;
}

/* Other users can read a process's arguments.  After the keyword, all the rest is hidden. */
static void
hide_password(char *word)
{
    char *scheme = strstr(word, "://");
    char *colon = scheme != NULL ? strchr(scheme + 1, ':') : NULL;
    const char *at = colon != NULL ? strrchr(colon, '@') : NULL;
    char *keyword = strstr(word, "password");

    if (at != NULL)
        memset(colon + 1, 'x', at - colon - 1);
    if (keyword != NULL && strchr(keyword, '=') != NULL)
        memset(keyword, 'x', strlen(keyword));
}

int
main(int argc, char **argv)
{
    static Invocation invocation;
    g_autoptr(GError) error = NULL;

    /* For GLib's own messages.  Reports are UTF-8 in any locale. */
    (void) setlocale(LC_CTYPE, "");
    if (argc < 2)
    {
        print_usage(stderr);
        return STATUS_BAD_INPUT;
    }

    g_auto(GStrv) words = g_strdupv(argv + 1);

    for (int i = 1; i < argc; i++)
        hide_password(argv[i]);
    execute(&invocation, words, &error);
    interrupt_deliver();
    if (error != NULL)
        output_tell(error->message);
    return error != NULL ? error->code : (int) invocation.status;
}
