#include "fix/spans.h"

#include "scenario/bind.h"
#include "scenario/ties.h"
#include "sql/statement.h"

int
spans_next_step(const Scenario *scenario, guint session, int index)
{
    while ((guint) ++index < scenario->steps->len)
        if (((const Step *) scenario->steps->pdata[index])->session == session)
            return index;
    return -1;
}

static gboolean
uses_last_step(const char *sql)
{
    return bind_uses(sql, VARIABLE_ROW_COUNT) || bind_uses(sql, VARIABLE_SQLSTATE);
}

gboolean
spans_looks_back(const Scenario *scenario, int index)
{
    while (index >= 0)
    {
        const Step *step = scenario->steps->pdata[index];

        if (uses_last_step(step->sql.text) || uses_last_step(step->when.text))
            return TRUE;
        if (step->when.text == NULL)
            break;
        index = spans_next_step(scenario, step->session, index);
    }
    return FALSE;
}

static void
find_opening(const Scenario *scenario, Span *span)
{
    guint allowed = STATEMENT_BEGIN | STATEMENT_SET_TRANSACTION | STATEMENT_SET;
    gboolean begun = FALSE;

    for (int i = (int) span->first; i >= 0 && i <= (int) span->last;
         i = spans_next_step(scenario, span->session, i))
    {
        const Step *step = scenario->steps->pdata[i];
        guint kinds = statement_kinds(step->sql.text);

        begun |= (kinds & STATEMENT_BEGIN) != 0;
        if (!begun || (kinds & ~allowed) != 0 || step->when.text != NULL)
            allowed = 0;
        else
            span->opened = i;

        /* A transaction's lock would not last into another. */
        if ((i > (int) span->first && (kinds & STATEMENT_BEGIN)) ||
            (i < (int) span->last && (kinds & STATEMENT_ENDS) && step->when.text == NULL))
        {
            span->opened = -1;
            return;
        }
    }
    if (span->opened >= 0 &&
        spans_looks_back(scenario, spans_next_step(scenario, span->session, span->opened)))
        span->opened = -1;
}

static void
add_session(GArray *spans, const Scenario *scenario, guint session, SpanKind kind)
{
    g_autofree gboolean *ties = ties_find(scenario, session);
    gboolean whole = kind == SPAN_SESSION || (kind == SPAN_WORK && scenario->unit == UNIT_SESSION);
    gboolean leads_up = FALSE;
    guint known = spans->len;
    gboolean open = FALSE;
    gboolean may_have_ended = FALSE;

    for (int i = -1, place = 0; (i = spans_next_step(scenario, session, i)) >= 0; place++)
    {
        const Step *step = scenario->steps->pdata[i];
        guint kinds = statement_kinds(step->sql.text);
        gboolean ends = (statement_last_kind(step->sql.text) & STATEMENT_ENDS) != 0;
        gboolean starts =
            open ? may_have_ended && (kinds & STATEMENT_BEGIN) : (kinds & ~STATEMENT_ENDS) != 0;
        gboolean is_tied = whole || (kind == SPAN_WORK && (ties[place] || leads_up));

        if (spans->len == known || (starts && !is_tied && !spans_looks_back(scenario, i)))
            g_array_append_vals(spans, &(Span){session, i, i, -1}, 1);
        g_array_index(spans, Span, spans->len - 1).last = i;
        leads_up = !open && kinds == STATEMENT_QUERY;
        may_have_ended = ends || (may_have_ended && !starts);
        open = (open || (kinds & STATEMENT_BEGIN)) && !(ends && step->when.text == NULL);
    }
}

GArray *
spans_find(const Scenario *scenario, SpanKind kind)
{
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(Span));

    for (guint i = 0; i < scenario->sessions->len; i++)
        add_session(spans, scenario, i, kind);
    for (guint i = 0; i < spans->len; i++)
        find_opening(scenario, &g_array_index(spans, Span, i));
    return spans;
}
