#include "search/core.h"

#include <sched.h>

/* The cores that the program was given.  The first caller has not been gathered yet. */
static const cpu_set_t *
allowed_cores(void)
{
    static cpu_set_t allowed;
    static gsize known;

    if (g_once_init_enter(&known))
    {
        (void) sched_getaffinity(0, sizeof(allowed), &allowed);
        g_once_init_leave(&known, TRUE);
    }
    return &allowed;
}

static void
confine(const int *pids, guint count, const cpu_set_t *cores)
{
    (void) sched_setaffinity(0, sizeof(*cores), cores);
    for (guint i = 0; i < count; i++)
        (void) sched_setaffinity(pids[i], sizeof(*cores), cores);
}

void
core_gather(const int *pids, guint count)
{
    cpu_set_t here;

    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    CPU_AND(&here, &here, allowed_cores());
    confine(pids, count, &here);
}

void
core_scatter(const int *pids, guint count)
{
    confine(pids, count, allowed_cores());
}
