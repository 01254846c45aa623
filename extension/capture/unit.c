/*
 * A transaction belongs to the last unit that it names.  A tag outranks the
 * setting, since a driver's COMMIT carries none.  Either outranks the unit that
 * the client infers from a scenario's variables.
 */
#include "postgres.h"

#include "utils/guc.h"

#include "capture/transaction.h"
#include "capture/unit.h"
#include "hot.h"
#include "log/writer.h"

static char *setting;
static uint64 tagged_epoch;

static OCCASIONAL void
log_unit(Span name)
{
    UnitEvent event = {0};
    StringInfo tail = log_scratch_tail();

    tail_put_string(tail, name.start, name.end - name.start);
    log_write(EVENT_UNIT, &event, tail);
}

static OCCASIONAL void
on_tag(Span key, Span value, void *unused)
{
    if (!span_is(key, UNIT_TAG) || value.start == value.end)
        return;
    tagged_epoch = transaction_epoch();
    log_unit(value);
}

static UNUSUAL void
log_tie(int first_step)
{
    char name[NAMEDATALEN];

    log_unit((Span){name, name + snprintf(name, sizeof(name), "tied from step %d", first_step)});
}

void
unit_note(Span message, int tied_from)
{
    tags_visit(message, on_tag, NULL);
    if (unlikely(*setting) && tagged_epoch != transaction_epoch())
        log_unit((Span){setting, setting + strlen(setting)});
    else if (unlikely(tied_from) && tagged_epoch != transaction_epoch())
        log_tie(tied_from);
}

void
unit_init(void)
{
    DefineCustomStringVariable("isolate.unit", "Names the unit of work that this session is doing.",
                               "Transactions under one name are judged as one, on any connection.",
                               &setting, "", PGC_USERSET, 0, NULL, NULL, NULL);
}
