#include "postgres.h"

#include "common/phrases.h"
#include "explain/describe.h"
#include "explain/explain.h"
#include "edges/findings.h"
#include "edges/guard.h"
#include "explain/story.h"

/* A long cycle is told by its two ends. */
#define EDGES_TOLD_AT_EACH_END 4
#define MEMBERS_TOLD 8
#define UNIT_WIDTH 60

char *
explain_edge(const Edge *edge)
{
    Story story;

    story_begin(&story, NULL, edge->write->row);
    story_tell_edge(&story, edge, NULL);
    return story.text.data;
}

/* The row that the finding begins with. */
static const Row *
finding_row(const Finding *finding)
{
    return finding->nedges > 0 ? finding->edges[0]->write->row : finding->version->row;
}

static const Write *
finding_write(const Finding *finding)
{
    return finding->nedges > 0 ? finding->edges[0]->write : finding->version->write;
}

/*
 * ww and wr edges follow the order of commits.  They can make a cycle by coming
 * into a unit after they have left it: this returns such an edge in, or -1.
 */
static int
reentry_of(const Finding *finding)
{
    for (int i = 0; anomaly_kinds[finding->code].name_for_units && i < finding->nedges; i++)
        if (finding->edges[i]->to->end > finding->edges[(i + 1) % finding->nedges]->from->end)
            return i;
    return -1;
}

const char *
finding_name(const Finding *finding)
{
    const AnomalyKind *names = &anomaly_kinds[finding->code];

    return reentry_of(finding) >= 0 ? names->name_for_units : names->name;
}

static bool
is_on_one_row(const Finding *finding)
{
    for (int i = 1; i < finding->nedges; i++)
        if (finding->edges[i]->arc.row != finding->edges[0]->arc.row)
            return false;
    return true;
}

static char *
tables_of(const Finding *finding)
{
    List *seen = NIL;
    StringInfoData names;

    initStringInfo(&names);
    for (int i = 0; i < finding->nedges; i++)
    {
        Table *table = finding->edges[i]->write->row->table;

        if (list_member_ptr(seen, table))
            continue;
        appendStringInfo(&names, "%s%s", seen ? " and " : "", table->name);
        seen = lappend(seen, table);
    }
    return names.data;
}

static bool
is_left_out(const Finding *finding, int index)
{
    return index >= EDGES_TOLD_AT_EACH_END && index < finding->nedges - EDGES_TOLD_AT_EACH_END;
}

static void
tell_unit(Story *story, const Unit *unit)
{
    StringInfoData members;

    if (!unit || history->by_session || unit->transactions.count == 1)
        return;
    initStringInfo(&members);
    vector_foreach(const Transaction, member, unit->transactions)
        if (member_index <= MEMBERS_TOLD)
            appendStringInfo(&members, "%s%s", member_index > 0 ? ", " : "",
                             member_index < MEMBERS_TOLD ? member->name : "...");
    story_remark(story, SAY_ONE_UNIT, members.data,
                 describe_redacts ? ""
                                  : psprintf(", '%s'", describe_briefly(unit->name, UNIT_WIDTH)));
}

static void
tell_reentry(Story *story, const Finding *finding)
{
    int in = reentry_of(finding);

    if (in >= 0 && !finding->by_session)
        story_remark(story,
                     "nothing uncommitted was read or overwritten: other work got in because "
                     "%s and %s are separate transactions",
                     finding->edges[(in + 1) % finding->nedges]->from->name,
                     finding->edges[in]->to->name);
}

static void
tell_sessions(Story *story, const Finding *finding)
{
    for (int i = 0; i < finding->nedges; i++)
    {
        const Transaction *in = finding->edges[i]->to;
        const Transaction *out = finding->edges[(i + 1) % finding->nedges]->from;

        if (findings_node(in) != findings_node(out) && !is_left_out(finding, i))
            story_remark(story, SAY_ONE_SESSION, (in->id < out->id ? in : out)->name,
                         (in->id < out->id ? out : in)->name);
    }
    story_remark(story, SAY_IF_ONE_REQUEST ", or start('session')");
}

/* What the verdict hangs on that SQL does not show. */
static void
tell_doubts(Story *story, const Finding *finding)
{
    for (int i = 0; i < finding->nedges; i++)
    {
        const Edge *edge = finding->edges[i];

        if (!edge->arc.guarded)
            continue;
        if (guard_of(edge).turned_away)
            story_remark(story, SAY_OPTIMISTIC, findings_node_name(edge->from));
        else
            story_remark(story, SAY_SAFE_IF, findings_node_name(edge->from));
    }
    if (story->rests_on_sql)
        story_remark(story, SAY_MATTERS_IF, findings_node_name(finding->edges[0]->from));
}

static void
tell_cycle(Story *story, const Finding *finding)
{
    StringInfoData path;

    initStringInfo(&path);
    appendStringInfoString(&path, findings_node_name(finding->edges[0]->from));
    for (int i = 0; i < finding->nedges; i++)
    {
        const Edge *edge = finding->edges[i];
        bool overwrites = finding->code == CODE_P4 && !is_note(finding) && i == finding->nedges - 1;

        if (!is_left_out(finding, i))
        {
            story_tell_edge(story, edge, overwrites ? finding->edges[0] : NULL);
            story_tell_guard(story, edge, guard_of(edge));
            if (i > 0 && findings_node(finding->edges[i - 1]->to) != findings_node(edge->from))
                appendStringInfo(&path, ", %s", findings_node_name(edge->from));
            appendStringInfo(&path, SAY_ARROW, edge_kind_names[edge->arc.kind],
                             findings_node_name(edge->to));
        }
        else if (!is_left_out(finding, i + 1))
        {
            story_remark(story, "...");
            appendStringInfo(&path, " ... %s", findings_node_name(edge->to));
        }
    }
    tell_doubts(story, finding);
    for (int i = 0; i < finding->nedges; i++)
        if (!is_left_out(finding, i))
            tell_unit(story, finding->edges[i]->from->unit);
    tell_reentry(story, finding);
    if (finding->by_session)
        tell_sessions(story, finding);
    if (!finding->certain)
        story_remark(story, "not certain: a read here may not have depended on its row");
    story_remark(story, "%s", path.data);
}

static void
tell_returned(Story *story, const Finding *finding)
{
    const Version *version = finding->version;
    const char *writer = version->write->transaction->name;
    const char *values =
        version->after.tuple
            ? describe_assignments(&version->after, describe_live_columns(version->after.shape))
            : SAY_NO_ROW;

    if (finding->code == CODE_OTV)
        story_line(story, finding->read->statement, SAY_VANISHED, writer, values, writer);
    else
        story_line(story, finding->read->statement,
                   finding->code == CODE_G1A ? SAY_READ_ABORTED : SAY_READ_INTERMEDIATE, values,
                   writer);
}

static Story
tell_finding(const Finding *finding, const char *name)
{
    const Row *row = is_on_one_row(finding) ? finding_row(finding) : NULL;
    Story story;

    story_begin(&story,
                psprintf(SAY_HEADING, name, anomaly_kinds[finding->code].code,
                         row ? story_place(row, finding_write(finding)) : tables_of(finding)),
                row);
    if (finding->nedges > 0)
        tell_cycle(&story, finding);
    else
        tell_returned(&story, finding);
    return story;
}

char *
explain_finding(const Finding *finding)
{
    return tell_finding(finding, finding->guarded ? SAY_STALE_READ : finding_name(finding))
        .text.data;
}

char *
explain_unreplayed(const Finding *finding, const char **name)
{
    Story story =
        tell_finding(finding, *name = finding->guarded ? SAY_STALE_READ : finding_name(finding));

    return (story.rests_on_sql ? tell_finding(finding, *name = SAY_STALE_READ) : story).text.data;
}

FindingSummary *
finding_summary(const Finding *finding)
{
    const Row *row = finding_row(finding);
    FindingSummary *summary = palloc(sizeof(FindingSummary));

    *summary = (FindingSummary){.code = finding->code,
                                .name = finding_name(finding),
                                .certain = finding->certain,
                                .note = is_note(finding),
                                .by_session = finding->by_session,
                                .table = pstrdup(row->table->name),
                                .key = describe_key_at(row, finding_write(finding)),
                                .step = finding->closer->last_statement->step,
                                .explanation = explain_finding(finding)};
    for (int i = 0; i < finding->nedges; i++)
    {
        summary->cycle =
            lappend(summary->cycle, pstrdup(findings_node_name(finding->edges[i]->from)));
        if (!history->is_window)
            summary->edges = lappend_int(summary->edges, finding->edges[i]->id);
    }
    return summary;
}
