#include "ops/compare.h"

#include <string.h>

#include "report/json.h"
#include "scenario/load.h"
#include "engine/interrupt.h"

static gboolean
add_trace(const Trace *trace, gpointer column, GError **error)
{
    g_autoptr(json_t) object = json_report_trace(trace);

    return column_read(column, object, error);
}

/*
 * Fails only on an interrupt.  Any other failure is the column's own.  The columns of one
 * server share a scratch database, since starting a cluster takes longer than most runs.
 */
static gboolean
run_column(Column *column, Scratch **scratch, const GPtrArray *scenarios, const GArray *servers,
           guint server, Level level, const OpsOptions *options, GError **error)
{
    OpsOptions varied = *options;

    if (servers->len > 0)
        varied.server = g_array_index(servers, ServerOptions, MIN(server, servers->len - 1));
    varied.run.level = level;
    varied.run.wanted = WANT_VERDICT;
    ops_run_in(scratch, scenarios, &varied, add_trace, column, &column->error);
    return interrupt_check(error);
}

/* Names the last columns' server; never by its connection string, which may hold a password. */
static void
name_server(GPtrArray *columns, guint count, guint server)
{
    guint first = columns->len - count;
    const char *product = NULL;
    gboolean namesake = FALSE;

    for (guint i = first; i < columns->len; i++)
        product = product != NULL ? product : ((Column *) columns->pdata[i])->product;
    for (guint i = 0; i < first; i++)
        namesake |= g_strcmp0(((Column *) columns->pdata[i])->product, product) == 0;
    for (guint i = first; i < columns->len; i++)
        ((Column *) columns->pdata[i])->server =
            product == NULL ? g_strdup_printf("server %u", server + 1)
            : namesake      ? g_strdup_printf("%s (server %u)", product, server + 1)
                            : g_strdup(product);
}

/* The engines that the scenarios will meet, each as a bit. */
static guint
list_engines(const GPtrArray *scenarios, const GArray *servers, const OpsOptions *options)
{
    guint engines = 0;

    array_foreach(const ServerOptions, server, servers)
        engines |= 1U << server_engine(server);
    for (guint i = 0; servers->len == 0 && i < scenarios->len; i++)
    {
        ServerOptions server = ops_server_for(scenarios->pdata[i], options);

        engines |= 1U << server_engine(&server);
    }
    return engines;
}

/* A new array, without those that name an engine of another family; unless that is all of them. */
static GPtrArray *
choose_scenarios(const GPtrArray *scenarios, guint engines)
{
    GPtrArray *chosen = g_ptr_array_new();
    guint dialects = 0;

    for (EngineKind engine = ENGINE_POSTGRES; engine <= ENGINE_MARIADB; engine++)
        dialects |= engines & 1U << engine ? 1U << engine_dialect(engine) : 0;
    ptr_array_foreach(Scenario, scenario, scenarios)
        if (scenario->engine == ENGINE_UNSET || (dialects & 1U << engine_dialect(scenario->engine)))
            g_ptr_array_add(chosen, scenario);
    if (chosen->len == 0)
        g_ptr_array_extend(chosen, (GPtrArray *) scenarios, NULL, NULL);
    return chosen;
}

json_t *
ops_compare_matrix(const GPtrArray *scenarios, const Variations *variations,
                   const OpsOptions *options, Standing *standing, GError **error)
{
    const GArray *levels = variations->levels;
    guint engines = list_engines(scenarios, variations->servers, options);
    g_autoptr(GPtrArray) chosen = choose_scenarios(scenarios, engines);
    g_autoptr(GPtrArray) columns = columns_new();
    Level weakest = LEVEL_READ_COMMITTED;

    for (EngineKind engine = ENGINE_POSTGRES; engine <= ENGINE_MARIADB; engine++)
        if (engines & 1U << engine)
            weakest = MIN(weakest, matrix_weakest_level(engine));

    guint count = levels->len > 0 ? levels->len : LEVEL_SERIALIZABLE - weakest + 1;

    for (guint server = 0; server < MAX(variations->servers->len, 1); server++)
    {
        g_autoptr(Scratch) scratch = NULL;

        for (guint i = 0; i < count; i++)
        {
            Level level = levels->len > 0 ? g_array_index(levels, Level, i) : weakest + i;

            if (!run_column(columns_add(columns, level_name(level)), &scratch, chosen,
                            variations->servers, server, level, options, error))
                return NULL;
        }
        name_server(columns, count, server);
    }
    return columns_compare(columns, PAIR_BY_SOURCE, standing, error);
}

/* What a name on one side of a diff stands for. */
typedef struct Operand
{
    const char *name;
    GPtrArray *scenarios; /* one of these two */
    json_t *saved;        /* an array of traces */
} Operand;

static void
operand_clear(Operand *operand)
{
    g_clear_pointer(&operand->scenarios, g_ptr_array_unref);
    json_decref(operand->saved);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Operand, operand_clear)

static gboolean
read_saved(Operand *operand, const char *bytes, gsize length, GError **error)
{
    gsize mark = g_str_has_prefix(bytes, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    json_error_t misfit;
    g_autoptr(json_t) report = json_loadb(bytes + mark, length - mark, 0, &misfit);
    json_t *traces = json_object_get(report, "scenarios");

    if (report == NULL)
        return status_fail(error, STATUS_BAD_INPUT, "%s:%d: %s", operand->name, misfit.line,
                           misfit.text);
    if (member_number(report, "format") != JSON_FORMAT || json_array_size(traces) == 0)
        return status_fail(error, STATUS_BAD_INPUT, "%s: this holds no saved run of format %d",
                           operand->name, JSON_FORMAT);
    operand->saved = json_incref(traces);
    return TRUE;
}

/* A file is read only once, as it may be a pipe.  JSON with no "scenarios" is a scenario. */
static gboolean
operand_load(Operand *operand, const char *name, GError **error)
{
    gboolean piped = g_str_equal(name, "-");

    operand->name = piped ? "stdin" : name;
    if (!piped && (!g_file_test(name, G_FILE_TEST_EXISTS) || g_file_test(name, G_FILE_TEST_IS_DIR)))
    {
        operand->scenarios = ops_load((const char *const[]){name, NULL}, error);
        return operand->scenarios != NULL;
    }

    gsize length;
    g_autofree char *bytes = load_contents(name, COMPARE_MAX_SAVED_BYTES, &length, error);

    if (bytes == NULL)
        return FALSE;
    if (g_regex_match_simple("^(" BYTE_ORDER_MARK ")?\\s*\\{.*?\"scenarios\"\\s*:", bytes,
                             G_REGEX_RAW | G_REGEX_DOTALL, 0))
        return read_saved(operand, bytes, length, error);

    if (length > SCENARIO_MAX_BYTES)
        return status_fail(error, STATUS_BAD_INPUT, "%s: a scenario may be at most %d MB",
                           operand->name, SCENARIO_MAX_BYTES >> 20);

    Scenario *scenario = load_bytes(operand->name, bytes, length, error);

    if (scenario == NULL)
        return FALSE;
    operand->scenarios = g_ptr_array_new_with_free_func((GDestroyNotify) scenario_free);
    g_ptr_array_add(operand->scenarios, scenario);
    return TRUE;
}

static gboolean
read_column(Column *column, const Operand *operand, GError **error)
{
    for (gsize i = 0; i < json_array_size(operand->saved); i++)
    {
        if (!column_read(column, json_array_get(operand->saved, i), error))
        {
            g_prefix_error(error, "%s: scenario %zu: ", operand->name, i + 1);
            return FALSE;
        }
    }
    return TRUE;
}

static gboolean
has_several_scenarios(const Column *column)
{
    json_foreach(run, column->runs)
        if (!member_equals(run, "source", member_text(json_array_get(column->runs, 0), "source")))
            return TRUE;
    return FALSE;
}

static Level
level_of_side(const GArray *levels, guint which, gboolean levels_only)
{
    if (levels->len == 0 || (levels->len == 1 && levels_only && which == 0))
        return LEVEL_UNSET;
    return g_array_index(levels, Level, MIN(which, levels->len - 1));
}

static json_t *
diff_operands(const Operand *const *operands, const Variations *variations,
              const OpsOptions *options, Standing *standing, GError **error)
{
    gboolean levels_only = operands[0] == operands[1] && variations->servers->len < 2;
    g_autoptr(GPtrArray) columns = columns_new();
    g_autoptr(Scratch) scratch = NULL;
    gboolean several = FALSE;

    for (guint which = 0; which < 2; which++)
    {
        const Operand *operand = operands[which];
        Column *column = columns_add(columns, which == 0 ? "first" : "second");
        Level level = level_of_side(variations->levels, which, levels_only);

        if (operand->saved != NULL ? !read_column(column, operand, error)
                                   : !run_column(column, &scratch, operand->scenarios,
                                                 variations->servers, which, level, options, error))
            return NULL;
        several |= has_several_scenarios(column);
        if (variations->servers->len > 1)
            g_clear_pointer(&scratch, scratch_close);
    }
    return columns_compare(columns, several ? PAIR_BY_NAME : PAIR_IN_ORDER, standing, error);
}

static gboolean
check_variations(const Operand *const *operands, const Variations *variations, GError **error)
{
    guint levels = variations->levels->len;
    guint servers = variations->servers->len;
    guint runs = (operands[0]->saved == NULL) + (operands[1]->saved == NULL);

    if (levels > 2 || servers > 2)
        return status_fail(error, STATUS_BAD_INPUT,
                           "diff compares two levels or servers; \"isolate matrix\" takes more");
    if (levels > runs || (servers == 2 && runs < 2))
        return status_fail(error, STATUS_BAD_INPUT,
                           "a saved run cannot be given another level or server");
    if (operands[0] == operands[1] && levels == 0 && servers < 2)
        return status_fail(error, STATUS_BAD_INPUT,
                           "nothing to compare %s with; name a second run, a level or two servers",
                           operands[0]->name);
    return TRUE;
}

json_t *
ops_diff(const char *const *names, const Variations *variations, const OpsOptions *options,
         Standing *standing, GError **error)
{
    guint count = g_strv_length((char **) names);
    g_auto(Operand) first = {0};
    g_auto(Operand) second = {0};
    const Operand *const operands[] = {&first, count == 2 ? &second : &first};

    if (count < 1 || count > 2)
        return status_fail_null(
            error, STATUS_BAD_INPUT,
            "diff takes two scenarios or saved runs, or one scenario and two ways to run it");
    if (!operand_load(&first, names[0], error) ||
        (count == 2 && !operand_load(&second, names[1], error)) ||
        !check_variations(operands, variations, error))
        return NULL;
    return diff_operands(operands, variations, options, standing, error);
}
