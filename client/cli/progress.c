/*
 * progress.c
 *    The line that says how far a long command has come.
 */
#include "cli/cli.h"

#include <unistd.h>

/* In a log, where a line cannot be rewritten. */
#define LOG_INTERVAL (10 * G_TIME_SPAN_SECOND)
#define FIRST_PROGRESS (G_TIME_SPAN_SECOND / 2)

void
progress_begin(Progress *progress)
{
    progress->due =
        g_get_monotonic_time() + (isatty(STDERR_FILENO) ? FIRST_PROGRESS : LOG_INTERVAL);
}

gboolean
progress_show(Progress *progress, char *line)
{
    if (g_get_monotonic_time() >= progress->due)
    {
        progress->on_screen = isatty(STDERR_FILENO);
        progress->due = g_get_monotonic_time() + (progress->on_screen ? 0 : LOG_INTERVAL);
        (void) fprintf(stderr, progress->on_screen ? "\r\033[K%s" : "%s\n", line);
    }
    g_free(line);
    return TRUE;
}

void
progress_end(const Progress *progress)
{
    if (progress->on_screen)
        (void) fputs("\r\033[K", stderr);
}

static gboolean
show_search(const Search *search, gpointer progress)
{
    return progress_show(progress, search_progress_line(search));
}

Scenario *
search_begin(Invocation *invocation, GError **error)
{
    g_autoptr(Scenario) scenario = load_one(invocation, error);

    if (scenario == NULL || !output_open(invocation, error))
        return NULL;
    interrupt_catch();
    progress_begin(&invocation->progress);
    invocation->search.progress = show_search;
    invocation->search.data = &invocation->progress;
    return g_steal_pointer(&scenario);
}
