#include "engine/interrupt.h"

#include <signal.h>

#include "status.h"

static volatile sig_atomic_t received;
static volatile sig_atomic_t from_terminal;
static gint all_interrupted;
static _Thread_local const gint *followed;

static void
remember(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    from_terminal = info->si_pid == 0;
    received = number;
}

void
interrupt_catch(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    struct sigaction action = {.sa_sigaction = remember, .sa_flags = SA_SIGINFO};

    for (gsize i = 0; i < G_N_ELEMENTS(signals); i++)
    {
        struct sigaction before;

        /* Under nohup, a hang-up stays ignored. */
        sigaction(signals[i], NULL, &before);
        if (signals[i] != SIGHUP || before.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
}

void
interrupt_all(void)
{
    g_atomic_int_set(&all_interrupted, TRUE);
}

void
interrupt_follow(const gint *flag)
{
    followed = flag;
}

const gint *
interrupt_followed(void)
{
    return followed;
}

gboolean
interrupt_check(GError **error)
{
    gboolean interrupted = received != 0 || g_atomic_int_get(&all_interrupted) ||
                           (followed != NULL && g_atomic_int_get(followed));

    return !interrupted || status_fail(error, STATUS_NO_VERDICT, "interrupted");
}

int
interrupt_take(gboolean *typed)
{
    int number = received;

    if (number != 0)
        received = 0;
    *typed = number == SIGINT && from_terminal;
    return number;
}

void
interrupt_deliver(void)
{
    if (received == 0)
        return;
    (void) signal(received, SIG_DFL);
    (void) raise(received);
}
