/*
 * A client says which step of its schedule a message is by ending the message
 * with a comment.  That takes no round trip, works in a failed transaction, and
 * leaves error positions as they were.
 */
#include "postgres.h"

#include "access/xact.h"
#include "capture/hooks.h"
#include "mb/pg_wchar.h"
#include "tcop/tcopprot.h"
#include "utils/memutils.h"

#include "capture/cause.h"
#include "capture/statement.h"
#include "capture/text.h"
#include "capture/transaction.h"
#include "capture/unit.h"
#include "capture/value.h"
#include "hot.h"
#include "log/recording.h"
#include "log/writer.h"

#define TAG_OPEN "/* isolate: step="
#define TAG_UNIT " unit="
#define TAG_CLOSE " */"
#define MAX_STEP_DIGITS 9

/* The message from the client that is being served. */
static struct
{
    const char *text;
    TimestampTz received;
    int length; /* without its tag */
    int32 step;
    uint64 epoch; /* under which its latest top-level statement was logged as "number" */
    int32 number;
    int32 unit; /* the first step of those that the client ties this one to, or 0 */
} message;

char message_pauses[MAX_PAUSES * (1 + MAX_STEP_DIGITS) + 1];

/* Returns the length of what comes before a final label and number; or, with none, of it all. */
static UNUSUAL int
cut_number(const char *text, int length, const char *label, int32 *number)
{
    int digits = length;

    while (digits > 0 && length - digits < MAX_STEP_DIGITS &&
           isdigit((unsigned char) text[digits - 1]))
        digits--;

    int start = digits - (int) strlen(label);

    if (digits == length || start < 0 || memcmp(text + start, label, strlen(label)) != 0)
        return length;
    *number = (int32) strtol(text + digits, NULL, 10);
    return start;
}

/* Likewise, for a list of points. */
static UNUSUAL int
cut_pauses(const char *text, int length, char *pauses)
{
    int names = length;

    while (names > 0 && length - names < (int) sizeof(message_pauses) - 1 &&
           isalnum((unsigned char) text[names - 1]))
        names--;

    int start = names - (int) strlen(TAG_PAUSES);

    if (start < 0 || memcmp(text + start, TAG_PAUSES, strlen(TAG_PAUSES)) != 0)
        return length;
    if (pauses)
        strlcpy(pauses, text + names, length - names + 1);
    return start;
}

/* Returns the length of what comes before a final tag. */
static inline int
cut_tag(const char *text, int length, int32 *step, int32 *unit, char *pauses)
{
    int close = length - (int) strlen(TAG_CLOSE);

    *step = *unit = 0;
    if (unlikely(close < 0) || likely(memcmp(text + close, TAG_CLOSE, strlen(TAG_CLOSE)) != 0))
        return length;

    int end = cut_number(text, cut_pauses(text, close, pauses), TAG_UNIT, unit);
    int open = cut_number(text, end, TAG_OPEN, step);

    if (open < end)
        return open;
    *unit = 0;
    return length;
}

static void
follow_message(void)
{
    const char *text = debug_query_string ? debug_query_string : "";

    if (unlikely(message.text == text && message.received == GetCurrentStatementStartTimestamp()))
        return;
    message.text = text;
    message.received = GetCurrentStatementStartTimestamp();
    message_pauses[0] = '\0';
    message.length =
        cut_tag(text, (int) strlen(text), &message.step, &message.unit, message_pauses);
    message.epoch = 0;
}

/* A raced message gets its step only as it starts to execute, after it may have been followed. */
static inline int32
step_of_message(void)
{
    return unlikely(imposed_step) ? imposed_step : message.step;
}

/* While an error is being cleaned up, the message's text is gone already. */
int32
statement_current_step(void)
{
    if (debug_query_string)
        follow_message();
    return step_of_message();
}

static Span
shortened(const char *text, int length)
{
    Span span = span_trimmed((Span){text, text + length});

    if (unlikely(span.end - span.start > MAX_TEXT_BYTES))
        span.end = span.start + pg_mbcliplen(span.start, MAX_TEXT_BYTES + 1, MAX_TEXT_BYTES);
    return span;
}

/* The parser ends a statement at its semicolon, and a comment with its tags may come after that. */
static OCCASIONAL bool
only_comments_remain(const char *rest)
{
    bool any = false;

    for (;; rest += 2, any = true)
    {
        while (*rest == ';' || scanner_isspace(*rest))
            rest++;
        if (rest[0] != '/' || rest[1] != '*')
            return any && *rest == '\0';
        if (!(rest = strstr(rest + 2, "*/")))
            return false;
    }
}

static Span
own_text(const RunningStatement *statement)
{
    if (unlikely(!statement->source))
        return shortened("", 0);

    const char *text = statement->source + Max(statement->location, 0);
    int length = statement->location < 0 ? 0 : statement->length;
    int32 step;
    int32 unit;

    if (length <= 0 ||
        (text[length] && unlikely(text[length + 1]) && only_comments_remain(text + length)))
        length = (int) strlen(text);
    return shortened(text, cut_tag(text, length, &step, &unit, NULL));
}

static void
put_text(StringInfo tail, Span text)
{
    tail_put_string(tail, text.start, text.end - text.start);
}

/* Those of a PL are fetched on demand, and show in the predicates instead. */
static uint16
put_parameters(StringInfo tail, ParamListInfo parameters)
{
    if (!parameters || unlikely(parameters->paramFetch) || unlikely(!IsTransactionState()))
        return 0;

    int count = Min(parameters->numParams, MAX_PARAMETERS);

    for (int i = 0; i < count; i++)
    {
        const ParamExternData *parameter = &parameters->params[i];

        tail_put(tail, &parameter->ptype, sizeof(Oid));
        value_put(tail, parameter->ptype, parameter->value,
                  parameter->isnull || !OidIsValid(parameter->ptype));
    }
    return (uint16) count;
}

static StatementEvent
new_event(int32 parent)
{
    return (StatementEvent){
        .parent = parent, .step = step_of_message(), .isolation = (uint8) XactIsoLevel};
}

UNUSUAL int32
statement_of_message(void)
{
    uint64 epoch = transaction_epoch();

    follow_message();
    if (message.epoch != epoch)
    {
        StatementEvent event = new_event(-1);
        StringInfo tail = log_scratch_tail();

        put_text(tail, shortened(message.text, message.length));
        tail_put_string(tail, "", 0);
        log_write(EVENT_STATEMENT, &event, tail);
        message.epoch = epoch;
        message.number = transaction_next_statement();
    }
    return message.number;
}

static int32
parent_number(const RunningStatement *statement)
{
    if (unlikely(statement->caller))
        return statement_number(statement->caller);
    if (likely(!debug_query_string || !statement->source ||
               statement->source == debug_query_string ||
               strcmp(statement->source, debug_query_string) == 0))
        return -1;
    return statement_of_message();
}

USUAL void
statement_log(RunningStatement *statement)
{
    if (unlikely(!recording))
        return;
    statement->epoch = transaction_epoch();
    follow_message();

    StatementEvent event = new_event(parent_number(statement));
    const char *cause = unlikely(event.parent >= 0) ? cause_of_statement() : "";
    const SnapshotData *snapshot = statement->snapshot;
    Span text = own_text(statement);

    /* Any other text is likely to hold this run's values. */
    if (statement->parameters || event.parent >= 0)
        event.text = text_number(text.start, (int) (text.end - text.start));

    StringInfo tail = log_scratch_tail();

    if (likely(snapshot && snapshot->snapshot_type == SNAPSHOT_MVCC))
    {
        transaction_note_work();
        event.xmin = snapshot->xmin;
        event.xmax = snapshot->xmax;
        event.nxip = snapshot->xcnt;
        event.command = snapshot->curcid;
        tail_put(tail, snapshot->xip, snapshot->xcnt * sizeof(TransactionId));
    }
    if (event.text == 0)
        put_text(tail, text);
    tail_put_rare_string(tail, cause);
    event.nparameters = put_parameters(tail, statement->parameters);
    event.opens_block = statement->opens_block;
    event.modifies = statement->modifies;
    log_write(EVENT_STATEMENT, &event, tail);

    statement->number = transaction_next_statement();
    if (likely(event.parent < 0))
    {
        message.epoch = statement->epoch;
        message.number = statement->number;
        unit_note((Span){message.text, message.text + message.length}, message.unit);
    }

    /* A utility statement that commits loses these, and is then logged again. */
    if (unlikely(statement->utility))
    {
        statement->snapshot = NULL;
        statement->parameters = NULL;
    }
}

void
statement_begin(RunningStatement *statement)
{
    statement->caller = running_statement;
    statement_log(statement);
    IN_SEARCH(may_wait());
    IN_SEARCH(statement());
    AT_POINT(statement_begins());
    statement->caller = NULL;
}
