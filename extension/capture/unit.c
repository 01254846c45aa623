/*
 * A transaction belongs to the last unit that it names.  The tag isolate_unit outranks the
 * setting, since a driver's COMMIT carries none.  Then come the tags by which frameworks
 * name a request, and last the unit that the client infers from a scenario's variables.
 */
#include "postgres.h"

#include "utils/guc.h"

#include "capture/hooks.h"
#include "capture/transaction.h"
#include "capture/unit.h"
#include "hot.h"
#include "log/writer.h"

static char *setting;
static bool uses_request_tags = true;
static uint64 tagged_epoch;
static TagRank tagged_rank;

static OCCASIONAL void
log_unit(Span name)
{
    UnitEvent event = {0};
    StringInfo tail = log_scratch_tail();

    if (unlikely(!recording->has_units))
        recording->has_units = true;
    tail_put_string(tail, name.start, name.end - name.start);
    log_write(EVENT_UNIT, &event, tail);
}

/* A traceparent is VERSION-TRACE-SPAN-FLAGS, and each statement may be a span of its own. */
static Span
trace_of(Span parent)
{
    const char *first = memchr(parent.start, '-', parent.end - parent.start);
    const char *second = first ? memchr(first + 1, '-', parent.end - first - 1) : NULL;

    return second ? (Span){first + 1, second} : parent;
}

/* What frameworks send outside a request.  Taken for a name, it would make all that one unit. */
static bool
is_placeholder(Span value)
{
    const char *at = value.start;

    while (at < value.end && (*at == '0' || *at == '-'))
        at++;
    return at == value.end || span_is(value, "none") || span_is(value, "null") ||
           span_is(value, "nil") || span_is(value, "undefined") || span_is(value, "unknown");
}

/* A raced request is sent twice with the same headers, and its two copies are not one unit. */
static OCCASIONAL void
take_tag(TagRank rank, Span key, Span value)
{
    if (span_is(key, "traceparent"))
        value = trace_of(value);
    if (value.start == value.end || (tagged_epoch == transaction_epoch() && rank < tagged_rank) ||
        (rank < RANK_UNIT &&
         (!uses_request_tags || *setting || imposed_session || is_placeholder(value))))
        return;
    tagged_epoch = transaction_epoch();
    tagged_rank = rank;
    log_unit(value);
}

static OCCASIONAL void
on_tag(Span key, Span value, void *unused)
{
    TagRank rank = tag_rank(key);

    if (rank != RANK_NONE)
        take_tag(rank, key, value);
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
    if (unlikely(*setting) && (tagged_epoch != transaction_epoch() || tagged_rank < RANK_UNIT))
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
    DefineCustomBoolVariable("isolate.request_tags",
                             "Takes units of work from the tags that name a request or a trace.",
                             NULL, &uses_request_tags, true, PGC_USERSET, 0, NULL, NULL, NULL);
}
