/*
 * command_step.c
 *    isolate step: reads a line at a time, and calls the stepper.  From a pipe,
 *    each line is echoed after its prompt, so that the output reads the same.
 */
#include "cli/cli.h"

#include <editline/readline.h>
#include <string.h>
#include <unistd.h>

#include "ops/stepper.h"
#include "scenario/load.h"

#define HELP_COLUMN 18

typedef struct Console
{
    Invocation *invocation;
    Page *page;
    Stepper *stepper;
    gboolean terminal;
    gboolean done;
    guint told; /* of the trace's events */
    int line;
} Console;

typedef struct Verb
{
    const char *name;
    const char *alias;    /* may be NULL */
    const char *argument; /* what its number means; NULL if it takes none */
    const char *summary;
    gboolean (*act)(Console *console, int number, GError **error); /* 0 if none was given */
} Verb;

static const State *
last_state(const Trace *trace)
{
    return inspection_state_after(trace->inspection, trace->events->len - 1);
}

static void
tell_next(Console *console)
{
    const Trace *trace = stepper_trace(console->stepper);
    const TraceStep *next = stepper_next(console->stepper);
    const State *state = last_state(trace);

    if (trace->error != NULL)
        page_say(console->page, 0, 2, INK_BAD, "%s", trace->error->message);
    else if (next != NULL)
        page_say(console->page, 0, 6, INK_FAINT, "next: %d %s  %s%s", next->number,
                 trace_session(trace, next), next->paused.kind != 0 ? "goes on with " : "",
                 next->sql);
    else
        page_say(console->page, 0, 0, INK_FAINT, "%s",
                 state != NULL && state->waits->len > 0
                     ? "No step can run until a wait ends; type SQL, or go back."
                     : "The schedule is over; type SQL, go back, or quit.");
}

/* What has happened since the last call. */
static void
tell_news(Console *console)
{
    const Trace *trace = stepper_trace(console->stepper);

    text_news(console->page, trace, console->told, console->invocation->report.extras);
    console->told = trace->events->len;
}

static gboolean
act_next(Console *console, int count, GError **error)
{
    gboolean moved = stepper_forward(console->stepper, count, error);

    tell_news(console);
    if (moved)
        tell_next(console);
    return moved;
}

static gboolean
act_continue(Console *console, int number G_GNUC_UNUSED, GError **error)
{
    return act_next(console, G_MAXINT, error);
}

static gboolean
act_back(Console *console, int count, GError **error G_GNUC_UNUSED)
{
    stepper_back(console->stepper, MAX(count, 1));

    const Trace *trace = stepper_trace(console->stepper);

    console->told = trace->events->len;
    if (last_state(trace) == NULL)
        page_say(console->page, 0, 0, INK_PLAIN, "Back at the start.");
    else
        page_say(console->page, 0, 0, INK_PLAIN, "Back to after step %d.", last_state(trace)->step);
    tell_next(console);
    return TRUE;
}

static gboolean
act_restart(Console *console, int number G_GNUC_UNUSED, GError **error)
{
    return act_back(console, G_MAXINT, error);
}

static gboolean
act_locks(Console *console, int number G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    text_state(console->page, stepper_trace(console->stepper),
               last_state(stepper_trace(console->stepper)));
    return TRUE;
}

static gboolean
show(Console *console, void (*section)(Page *, const Trace *), const char *instead)
{
    gsize length = console->page->text->len;

    section(console->page, stepper_trace(console->stepper));
    if (console->page->text->len == length)
        page_say(console->page, 0, 0, INK_PLAIN, "%s", instead);
    return TRUE;
}

static gboolean
act_versions(Console *console, int number G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return show(console, text_versions, "No row has been written.");
}

static gboolean
act_graph(Console *console, int number G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return show(console, text_graph, "No transaction depends on another.");
}

static gboolean
act_timeline(Console *console, int number G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    text_timeline_so_far(console->page, stepper_trace(console->stepper));
    return TRUE;
}

static gboolean
show_of_step(Console *console, int step, gboolean (*section)(Page *, const Trace *, int),
             const char *what)
{
    const Trace *trace = stepper_trace(console->stepper);

    if (step == 0 && last_state(trace) != NULL)
        step = last_state(trace)->step;
    if (step == 0)
        page_say(console->page, 0, 0, INK_PLAIN, "Nothing has run.");
    else if (!section(console->page, trace, step))
        page_say(console->page, 0, 0, INK_PLAIN, "Step %d has no %s.", step, what);
    return TRUE;
}

static gboolean
act_plan(Console *console, int step, GError **error G_GNUC_UNUSED)
{
    return show_of_step(console, step, text_plans, "plan");
}

static gboolean
act_protocol(Console *console, int step, GError **error G_GNUC_UNUSED)
{
    return show_of_step(console, step, text_protocol, "messages until it has ended");
}

static gboolean
act_predict(Console *console, int number G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    console->invocation->predict = !console->invocation->predict;
    page_say(console->page, 0, 0, INK_PLAIN, "Predict mode is %s.",
             console->invocation->predict ? "on" : "off");
    return TRUE;
}

static gboolean
act_quit(Console *console, int number G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    console->done = TRUE;
    return TRUE;
}

static gboolean act_help(Console *console, int number, GError **error);

static const Verb verbs[] = {
    {"next", "n", "N", "run the next step, or N steps; so does an empty line", act_next},
    {"continue", "c", NULL, "run the rest", act_continue},
    {"back", "b", "N", "take back the last move, or N moves", act_back},
    {"restart", NULL, NULL, "take back every move", act_restart},
    {"locks", "l", NULL, "show who holds and who waits", act_locks},
    {"versions", "v", NULL, "show the versions of each written row", act_versions},
    {"graph", "g", NULL, "show the dependencies", act_graph},
    {"timeline", "t", NULL, "show the steps so far", act_timeline},
    {"plan", NULL, "STEP", "show the plan of the last step, or of that one", act_plan},
    {"protocol", NULL, "STEP", "show its protocol messages", act_protocol},
    {"predict", "p", NULL, "ask before each step, or stop asking", act_predict},
    {"help", "?", NULL, "show this list", act_help},
    {"quit", "q", NULL, "end the run", act_quit},
};

static gboolean
act_help(Console *console, int number G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    page_put(console->page, 2, INK_STRONG, "SESSION: SQL");
    page_say(console->page, HELP_COLUMN + 2, 0, INK_PLAIN,
             "run SQL on that session; a new name opens a new one");
    for (const Verb *verb = verbs; verb < verbs + G_N_ELEMENTS(verbs); verb++)
    {
        g_autofree char *usage = g_strconcat(verb->name, verb->argument != NULL ? " [" : NULL,
                                             verb->argument, "]", NULL);

        page_put(console->page, 2, INK_STRONG, usage);
        page_say(console->page, HELP_COLUMN + 2, 0, INK_PLAIN, "%s%s%s%s", verb->summary,
                 verb->alias ? " (" : "", verb->alias ? verb->alias : "", verb->alias ? ")" : "");
    }
    return TRUE;
}

static gboolean
obey_verb(Console *console, char *line, GError **error)
{
    char *rest = line;
    const char *word = strsep(&rest, " \t");
    guint64 number = 0;

    for (const Verb *verb = verbs; verb < verbs + G_N_ELEMENTS(verbs); verb++)
    {
        if (g_ascii_strcasecmp(word, verb->name) != 0 &&
            (verb->alias == NULL || g_ascii_strcasecmp(word, verb->alias) != 0))
            continue;
        if (rest != NULL &&
            (verb->argument == NULL ||
             !g_ascii_string_to_unsigned(g_strchug(rest), 10, 1, G_MAXINT, &number, NULL)))
            return status_fail(error, STATUS_BAD_INPUT, "%s takes %s", verb->name,
                               verb->argument != NULL ? "a number from 1 up" : "nothing after it");
        return verb->act(console, (int) number, error);
    }
    return status_fail(error, STATUS_BAD_INPUT,
                       "unknown command \"%.40s\"; try \"help\", or \"SESSION: SQL\"", word);
}

static gboolean
is_asking(Console *console)
{
    return console->invocation->predict && stepper_next(console->stepper) != NULL;
}

static gboolean
obey_guess(Console *console, const Guess *guess, GError **error)
{
    gboolean right;

    if (!stepper_guess(console->stepper, guess, &right, error))
        return FALSE;

    Score score = stepper_score(console->stepper);

    tell_news(console);
    page_say(console->page, 0, 0, right ? INK_GOOD : INK_BAD, "%s: %u of %u so far.",
             right ? "Right" : "Wrong", score.right, score.asked);
    tell_next(console);
    return TRUE;
}

static gboolean
obey(Console *console, char *line, GError **error)
{
    char *colon = line + strcspn(line, ": \t=");
    Guess guess;

    if (is_asking(console) && guess_parse(line, &guess))
        return obey_guess(console, &guess, error);
    if (*line == '\0' && is_asking(console))
        return status_fail(error, STATUS_BAD_INPUT, "guess first, or skip this one with \"next\"");
    if (*line == '\0')
        return stepper_next(console->stepper) == NULL || act_next(console, 1, error);
    if (*colon != ':')
        return obey_verb(console, line, error);
    *colon = '\0';

    gboolean sent = stepper_type(console->stepper, line, g_strchug(colon + 1), error);

    tell_news(console);
    if (sent)
        tell_next(console);
    return sent;
}

/* A line that the caller frees with free(); NULL at the end, or after an interrupt. */
static char *
read_line(Console *console)
{
    const char *prompt = is_asking(console) ? "ok, waits, error or = VALUE? " : "step> ";
    char *line = NULL;
    size_t size = 0;

    if (console->terminal)
    {
        if ((line = readline(prompt)) == NULL)
            page_end_line(console->page);
        else if (*g_strstrip(line) != '\0')
            add_history(line);
        return line;
    }
    if (getline(&line, &size, stdin) < 0)
    {
        free(line);
        return NULL;
    }
    if (console->line++ == 0 && g_str_has_prefix(line, BYTE_ORDER_MARK))
        memset(line, ' ', strlen(BYTE_ORDER_MARK));
    page_put(console->page, 0, INK_PLAIN, prompt);
    page_put(console->page, 0, INK_PLAIN, g_strstrip(line));
    page_end_line(console->page);
    return line;
}

/* A person can correct a mistake, but a script's later lines would mean something else. */
static gboolean
converse(Console *console, GError **error)
{
    for (char *line; !console->done && output_flush(console->invocation, error) &&
                     interrupt_check(error) && (line = read_line(console)) != NULL;)
    {
        g_autoptr(GError) mistake = NULL;

        obey(console, line, &mistake);
        free(line);
        if (mistake != NULL && !console->terminal)
            return output_flush(console->invocation, error) &&
                   status_fail(error, STATUS_BAD_INPUT, "standard input:%d: %s", console->line,
                               mistake->message);
        if (mistake != NULL)
            page_say(console->page, 0, 2, INK_WARNING, "%s", mistake->message);
    }
    return *error == NULL && interrupt_check(error);
}

static gboolean
tell_verdict(const Trace *trace, gpointer data, GError **error)
{
    Invocation *invocation = data;

    if (trace->error != NULL)
        return status_fail(error, trace_status(trace), "%s", trace->error->message);
    invocation->status = trace_status(trace);
    text_verdict(&invocation->report.page, trace, FALSE);
    return TRUE;
}

static gboolean
parse_permutation(const char *option, const char *value, gpointer invocation, GError **error)
{
    guint64 number = 0;
    gboolean ok = parse_count(option, value, G_MAXINT, &number, error);

    ((Invocation *) invocation)->permutation = number;
    return ok;
}

void
step_add_options(GArray *options, Invocation *invocation)
{
    const GOptionEntry entries[] = {{"predict", 0, 0, G_OPTION_ARG_NONE, &invocation->predict,
                                     "Ask what each step will do, and keep score", NULL},
                                    {"permutation", 0, 0, G_OPTION_ARG_CALLBACK, parse_permutation,
                                     "Step through this permutation of a spec (1)", "N"},
                                    {0}};

    extras_add_options(options, invocation);
    options_add(options, entries);
}

/* A spec's permutation has the rights of the spec. */
static Scenario *
load_schedule(Invocation *invocation, GError **error)
{
    g_autoptr(Scenario) scenario = load_one(invocation, error);

    if (scenario == NULL || (scenario->spec == NULL && invocation->permutation == 0))
        return g_steal_pointer(&scenario);
    invocation->options.server = ops_server_for(scenario, &invocation->options);
    return ops_pick_permutation(scenario, MAX(invocation->permutation, 1), error);
}

gboolean
command_step(Invocation *invocation, GError **error)
{
    if (g_strv_length(invocation->arguments) != 1 || g_str_equal(invocation->arguments[0], "-"))
        return status_fail(error, STATUS_BAD_INPUT,
                           "step takes one file or name, and reads commands from standard input");

    g_autoptr(Scenario) scenario = load_schedule(invocation, error);

    if (scenario == NULL || !output_open(invocation, error))
        return FALSE;
    interrupt_catch();

    Console console = {.invocation = invocation,
                       .page = &invocation->report.page,
                       .stepper = stepper_open(scenario, &invocation->options, error),
                       .terminal = isatty(STDIN_FILENO) && isatty(fileno(invocation->output))};

    if (console.stepper == NULL)
        return FALSE;
    page_say(console.page, 0, 2, INK_STRONG, "%s", scenario->name);
    page_say(console.page, 0, 2, INK_FAINT,
             "Enter runs the next step, \"SESSION: SQL\" runs your own, \"help\" lists the rest.");
    tell_next(&console);

    gboolean ok = converse(&console, error);
    Score score = stepper_score(console.stepper);

    if (score.asked > 0)
        page_say(console.page, 0, 0, INK_STRONG, "Score: %u of %u", score.right, score.asked);
    return stepper_close(console.stepper, ok ? tell_verdict : NULL, invocation, error) && ok &&
           output_flush(invocation, error);
}
