/*
 * The text of a statement cannot say what it will call: a default, a view or a trigger
 * may read the clock, and the word "now" may be only a value.  So this watches the server.
 *
 * The executor announces each function that it is about to call, and the function manager
 * each trigger.  CURRENT_TIMESTAMP and the literal 'now' call nothing, so they are looked
 * for in each query as the planner leaves it, with views, defaults and SQL functions
 * expanded.  A kept plan is not planned again, which does no harm: an effect is reported
 * only the first time, and DISCARD ALL forgets the plans along with the reports.
 *
 * The hooks are installed only in a session that asks, so no other pays for them.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "parser/analyze.h"
#include "storage/proc.h"
#include "utils/guc_tables.h"

#include "capture/transaction.h"
#include "common/protocol.h"
#include "compat.h"
#include "log/recording.h"
#include "search/clock.h"
#include "search/effect.h"
#include "search/flow.h"
#include "search/gate.h"
#include "search/pause.h"
#include "search/report.h"
#include "search/seed.h"

static object_access_hook_type previous_object_access;
static needs_fmgr_hook_type previous_needs_fmgr;
static create_upper_paths_hook_type previous_upper_paths;
static post_parse_analyze_hook_type previous_analyze;
static planner_hook_type previous_planner;

static bool wanted;
static uint32 reported; /* since the last DISCARD ALL */

static void
report(uint32 effects)
{
    uint32 news = wanted ? effects & EFFECTS_REPORTED & ~reported : 0;

    reported |= news;
    if (news != 0)
        ereport(INFO, (errcode(ERRCODE_SUCCESSFUL_COMPLETION),
                       errmsg_internal(EFFECTS_NOTICE "%u", news)));
}

static void
on_object_access(ObjectAccessType access, Oid class, Oid object, int part, void *argument)
{
    if (previous_object_access)
        previous_object_access(access, class, object, part, argument);
    if (access == OAT_FUNCTION_EXECUTE)
        report(effects_of_function(object));
}

static bool
on_function_lookup(Oid function)
{
    if (function >= FirstNormalObjectId)
        report(effects_of_function(function));
    return previous_needs_fmgr && previous_needs_fmgr(function);
}

static bool
reads_start_time(Node *node, void *unused)
{
    if (!node)
        return false;
    if (IsA(node, Query))
        return query_tree_walker((Query *) node, reads_start_time, NULL, 0);
    return effect_is_start_time(node) || expression_tree_walker(node, reads_start_time, NULL);
}

static bool
reports_flows(void)
{
    return wanted && recording_refresh() && recording_is_searched();
}

static PlannedStmt *
on_plan(Query *query, const char *source, int options, ParamListInfo parameters)
{
    if (reports_flows())
        flow_report_query(query, source);
    return previous_planner(query, source, options, parameters);
}

static void
on_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
               void *extra)
{
    if (previous_upper_paths)
        previous_upper_paths(root, stage, input, output, extra);
    if (stage != UPPERREL_FINAL)
        return;
    if (reads_start_time((Node *) root->parse, NULL) ||
        reads_start_time((Node *) root->append_rel_list, NULL))
    {
        report(EFFECT_START_TIME);
        if (reports_flows())
            effect_note(EFFECT_START_TIME);
    }
    if ((LockTimeout > 0 || StatementTimeout > 0) && transaction_is_recorded())
        report(EFFECT_IMPATIENT);
}

/* DISCARD ALL leaves the temporary schema, the names of custom settings, and the seed. */
static bool
has_lasting_state(void)
{
    Oid schema;
    Oid toast_schema;
    int count;
    struct config_generic **settings = all_settings(&count);

    for (int i = 0; i < count; i++)
        if ((settings[i]->flags & GUC_CUSTOM_PLACEHOLDER) ||
            (settings[i]->source == PGC_S_SESSION && strcmp(settings[i]->name, "seed") == 0))
            return true;
    GetTempNamespaceState(&schema, &toast_schema);
    return OidIsValid(schema);
}

static void
report_utility(const Node *command)
{
    switch (nodeTag(command))
    {
        case T_VariableShowStmt:
            report(EFFECT_IDENTITY);
            break;
        case T_ListenStmt:
            report(EFFECT_LISTEN);
            break;
        case T_CallStmt: /* its arguments are not planned */
            if (reads_start_time((Node *) ((const CallStmt *) command)->funcexpr, NULL))
                report(EFFECT_START_TIME);
            break;

        /* These load a library, or change what a new backend would start with. */
        case T_LoadStmt:
        case T_CreateExtensionStmt:
        case T_CreateEventTrigStmt:
        case T_AlterRoleStmt:
        case T_AlterRoleSetStmt:
        case T_AlterDatabaseStmt:
        case T_AlterDatabaseSetStmt:
        case T_AlterSystemStmt:
            report(EFFECT_LASTING);
            break;

        /* A search resets its sessions between runs too, but passes them on only when it is over.
         */
        case T_DiscardStmt:
            if (((const DiscardStmt *) command)->target == DISCARD_ALL && !recording_is_searched())
            {
                bool lasting = (reported & EFFECT_LASTING) || has_lasting_state();

                gate_leave();
                reported = 0;
                report(lasting ? EFFECT_LASTING : 0);
            }
            break;
        default:
            break;
    }
}

static void
on_analyze(ParseState *state, Query *query, JumbleState *jumble)
{
    if (previous_analyze)
        previous_analyze(state, query, jumble);
    pause_before_statement();
    if (query->utilityStmt)
        report_utility(query->utilityStmt);
    if (query->utilityStmt && reports_flows())
        flow_report_utility(query->utilityStmt, state->p_sourcetext);
}

static void
install_hooks(bool on, void *unused)
{
    static bool installed;

    if (!on || installed)
        return;
    installed = true;
    previous_object_access = object_access_hook;
    object_access_hook = on_object_access;
    previous_needs_fmgr = needs_fmgr_hook;
    needs_fmgr_hook = on_function_lookup;
    previous_upper_paths = create_upper_paths_hook;
    create_upper_paths_hook = on_upper_paths;
    previous_analyze = post_parse_analyze_hook;
    post_parse_analyze_hook = on_analyze;
    previous_planner = planner_hook ? planner_hook : standard_planner;
    planner_hook = on_plan;
    seed_install();
    clock_install();
}

void
report_init(void)
{
    DefineCustomBoolVariable(
        "isolate.report_effects", "Tells the isolate client what this session's SQL uses.", NULL,
        &wanted, false, PGC_SUSET, GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE, NULL, install_hooks, NULL);
}
