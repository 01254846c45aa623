#include "scenario/scenario.h"

#include <string.h>

#include "sql/token.h"
#include "status.h"

const char *const invariant_kind_names[INVARIANT_KINDS] = {"always", "never", "eventually"};

static void
sql_free(gpointer data)
{
    Sql *sql = data;

    g_free(sql->text);
    g_free(sql);
}

Step *
step_new(guint session, const char *sql, int line)
{
    Step *step = g_new0(Step, 1);

    step->session = session;
    step->sql = (Sql){g_strdup(sql), line};
    return step;
}

void
step_free(Step *step)
{
    g_free(step->name);
    g_free(step->sql.text);
    claims_clear(&step->claims);
    g_free(step->note);
    g_clear_pointer(&step->arguments, g_ptr_array_unref);
    g_strfreev(step->into);
    g_free(step->when.text);
    g_free(step->barrier);
    g_clear_pointer(&step->pauses, g_array_unref);
    g_free(step);
}

void
step_add_pause(Step *step, Pause pause)
{
    if (step->pauses == NULL)
        step->pauses = g_array_new(FALSE, FALSE, sizeof(Pause));
    g_array_append_val(step->pauses, pause);
}

gboolean
scenario_has_pauses(const Scenario *scenario)
{
    for (guint i = 0; i < scenario->steps->len; i++)
        if (((const Step *) scenario->steps->pdata[i])->pauses != NULL)
            return TRUE;
    return FALSE;
}

void
scenario_drop_pauses(Scenario *scenario)
{
    for (guint i = 0; i < scenario->steps->len; i++)
        g_clear_pointer(&((Step *) scenario->steps->pdata[i])->pauses, g_array_unref);
}

/* Whether the test passes for any code that the step claims or may meet. */
static gboolean
names_code(const Step *step, gboolean (*test)(const char *named, const char *code),
           const char *code)
{
    const char *list = step->allowed.sqlstates;

    for (gsize length; *list != '\0'; list += length + (list[length] == ' '))
    {
        char named[SQLSTATE_LENGTH + 1] = "";

        memcpy(named, list, length = strcspn(list, " "));
        if (test(named, code))
            return TRUE;
    }
    return test(step->claims.sqlstate, code);
}

static gboolean
is_timeout(const char *named, const char *code G_GNUC_UNUSED)
{
    return sqlstate_is_timeout(named);
}

gboolean
step_expects_timeout(const Step *step)
{
    return step->claims.timeout || names_code(step, is_timeout, NULL);
}

static gboolean
is_same_error(const char *named, const char *code)
{
    return sqlstate_means(code, named) || sqlstate_means(named, code);
}

gboolean
step_allows_error(const Step *step, const char *code)
{
    return (step->claims.timeout && sqlstate_is_timeout(code)) ||
           names_code(step, is_same_error, code);
}

gboolean
allowed_add(Allowed *allowed, const char *sqlstate, GError **error)
{
    char *list = allowed->sqlstates;
    gsize length = strlen(list);

    if (strstr(list, sqlstate) != NULL)
        return TRUE;
    if (length + 1 == sizeof(allowed->sqlstates))
        return status_fail(error, STATUS_BAD_INPUT, "a step can allow at most %d errors",
                           SCENARIO_MAX_ALLOWED);
    g_snprintf(list + length, sizeof(allowed->sqlstates) - length, "%s%s", length > 0 ? " " : "",
               sqlstate);
    return TRUE;
}

static void
invariant_free(gpointer data)
{
    Invariant *invariant = data;

    g_free(invariant->sql.text);
    g_free(invariant->name);
    g_free(invariant);
}

static void
setting_free(gpointer data)
{
    Setting *setting = data;

    g_free(setting->name);
    g_free(setting->value);
    g_free(setting);
}

static Profile
profile_new(void)
{
    return (Profile){LEVEL_UNSET, RETRIES_UNSET, g_ptr_array_new_with_free_func(setting_free),
                     values_new()};
}

static void
profile_clear(Profile *profile)
{
    g_ptr_array_unref(profile->settings);
    g_ptr_array_unref(profile->variables);
}

void
profile_add_setting(Profile *profile, const char *name, const char *value, int line)
{
    Setting *setting = g_new(Setting, 1);

    *setting = (Setting){g_strdup(name), g_strdup(value), line};
    g_ptr_array_add(profile->settings, setting);
}

const Setting *
profile_find_setting(const Profile *profile, const char *name)
{
    for (guint i = 0; i < profile->settings->len; i++)
        if (g_ascii_strcasecmp(((const Setting *) profile->settings->pdata[i])->name, name) == 0)
            return profile->settings->pdata[i];
    return NULL;
}

Spec *
spec_new(void)
{
    Spec *spec = g_new0(Spec, 1);

    spec->permutations = g_ptr_array_new_with_free_func((GDestroyNotify) g_array_unref);
    return spec;
}

static void
spec_free(Spec *spec)
{
    g_free(spec->teardown.text);
    for (guint i = 0; i < SCENARIO_MAX_SESSIONS; i++)
    {
        g_clear_pointer(&spec->session_setups[i], step_free);
        g_clear_pointer(&spec->session_teardowns[i], step_free);
    }
    g_ptr_array_unref(spec->permutations);
    g_free(spec);
}

static void
move_clear(gpointer data)
{
    g_clear_pointer(&((Move *) data)->markers, g_array_unref);
}

GArray *
permutation_new(void)
{
    GArray *moves = g_array_new(FALSE, TRUE, sizeof(Move));

    g_array_set_clear_func(moves, move_clear);
    return moves;
}

Scenario *
scenario_new(const char *source)
{
    Scenario *scenario = g_new0(Scenario, 1);

    scenario->source = g_utf8_make_valid(source, -1);
    scenario->name = g_path_get_basename(scenario->source);

    char *extension = strrchr(scenario->name, '.');

    if (extension != NULL && extension != scenario->name)
        *extension = '\0';
    scenario->setup = g_ptr_array_new_with_free_func(sql_free);
    scenario->sessions = g_ptr_array_new_with_free_func(g_free);
    scenario->steps = g_ptr_array_new_with_free_func((GDestroyNotify) step_free);
    scenario->declarations = g_array_new(FALSE, FALSE, sizeof(Declaration));
    scenario->invariants = g_ptr_array_new_with_free_func(invariant_free);
    scenario->common = profile_new();
    for (guint i = 0; i < SCENARIO_MAX_SESSIONS; i++)
        scenario->profiles[i] = profile_new();
    scenario->tags = g_ptr_array_new_with_free_func(g_free);
    scenario->serial_outcomes = g_ptr_array_new_with_free_func(g_free);
    scenario->links = g_ptr_array_new_with_free_func(g_free);
    return scenario;
}

void
scenario_free(Scenario *scenario)
{
    g_free(scenario->source);
    g_free(scenario->name);
    g_ptr_array_unref(scenario->setup);
    g_ptr_array_unref(scenario->sessions);
    g_ptr_array_unref(scenario->steps);
    g_array_unref(scenario->declarations);
    g_clear_pointer(&scenario->spec, spec_free);
    g_ptr_array_unref(scenario->invariants);
    profile_clear(&scenario->common);
    for (guint i = 0; i < SCENARIO_MAX_SESSIONS; i++)
        profile_clear(&scenario->profiles[i]);
    g_free(scenario->description);
    g_ptr_array_unref(scenario->tags);
    g_ptr_array_unref(scenario->links);
    g_ptr_array_unref(scenario->serial_outcomes);
    g_free(scenario);
}

static EngineKind forced_engine;

void
scenarios_force_engine(EngineKind engine)
{
    forced_engine = engine;
}

void
scenario_set_engine(Scenario *scenario, EngineKind engine)
{
    scenario->engine = engine;
    scenario->dialect = engine_dialect(forced_engine != ENGINE_UNSET ? forced_engine : engine);
    dialect_use(scenario->dialect);
}

void
scenario_add_setup(Scenario *scenario, const char *sql, int line)
{
    Sql *statement = g_new(Sql, 1);

    *statement = (Sql){g_strdup(sql), line};
    g_ptr_array_add(scenario->setup, statement);
}

gboolean
scenario_add_session(Scenario *scenario, const char *name, guint *index, GError **error)
{
    if (g_ptr_array_find_with_equal_func(scenario->sessions, name, g_str_equal, index))
        return TRUE;
    *index = scenario->sessions->len;
    if (*index >= SCENARIO_MAX_SESSIONS)
        return status_fail(error, STATUS_BAD_INPUT, "a scenario has at most %d sessions",
                           SCENARIO_MAX_SESSIONS);
    g_ptr_array_add(scenario->sessions, g_strdup(name));
    return TRUE;
}

Step *
scenario_add_step(Scenario *scenario, const char *session, const char *sql, int line,
                  GError **error)
{
    guint index;

    if (!scenario_add_session(scenario, session, &index, error))
        return NULL;
    if (scenario->steps->len >= SCENARIO_MAX_STEPS)
    {
        status_fail(error, STATUS_BAD_INPUT, "a scenario has at most %d steps", SCENARIO_MAX_STEPS);
        return NULL;
    }

    Step *step = step_new(index, sql, line);

    g_ptr_array_add(scenario->steps, step);
    return step;
}

Invariant *
scenario_add_invariant(Scenario *scenario, InvariantKind kind, const char *sql, int line)
{
    Invariant *invariant = g_new0(Invariant, 1);

    invariant->kind = kind;
    invariant->sql = (Sql){g_strdup(sql), line};
    g_ptr_array_add(scenario->invariants, invariant);
    return invariant;
}

char *
invariant_title(const Invariant *invariant)
{
    if (invariant->name != NULL)
        return g_strdup(invariant->name);
    return g_strdelimit(
        g_strjoin(": ", invariant_kind_names[invariant->kind], invariant->sql.text, NULL), "\n",
        ' ');
}

Level
scenario_session_level(const Scenario *scenario, guint session)
{
    Level own = scenario->profiles[session].level;

    return own != LEVEL_UNSET ? own : scenario->level;
}

int
scenario_session_retries(const Scenario *scenario, guint session)
{
    int own = scenario->profiles[session].retries;

    return own != RETRIES_UNSET ? own : MAX(scenario->common.retries, 0);
}

gboolean
claims_any(const Claims *claims)
{
    return claims->blocks || claims->no_wait || claims->ok || claims->timeout ||
           claims->sqlstate[0] != '\0' || claims->counts || claims->rows != NULL ||
           claims->notified != NULL;
}

void
claims_clear(Claims *claims)
{
    g_clear_pointer(&claims->rows, g_ptr_array_unref);
    g_clear_pointer(&claims->notified, g_ptr_array_unref);
}

static int
compare_names(gconstpointer a, gconstpointer b)
{
    const char *left = *(const char *const *) a;
    const char *right = *(const char *const *) b;
    int longer = (int) strlen(left) - (int) strlen(right);

    return longer != 0 ? longer : strcmp(left, right);
}

void
scenario_sort_sessions(Scenario *scenario)
{
    g_autofree gpointer *before =
        g_memdup2(scenario->sessions->pdata, scenario->sessions->len * sizeof(gpointer));

    g_ptr_array_sort(scenario->sessions, compare_names);
    for (guint i = 0; i < scenario->steps->len; i++)
    {
        Step *step = scenario->steps->pdata[i];

        g_ptr_array_find(scenario->sessions, before[step->session], &step->session);
    }
}

static gboolean
profile_has_name(const Profile *profile, const char *name)
{
    for (guint i = 0; i < profile->settings->len; i++)
        if (token_has_name(((Setting *) profile->settings->pdata[i])->name, name))
            return TRUE;
    return FALSE;
}

static gboolean
step_has_name(const Step *step, const char *name)
{
    return step != NULL && token_has_name(step->sql.text, name);
}

gboolean
scenario_has_name(const Scenario *scenario, const char *name)
{
    const Spec *spec = scenario->spec;
    gboolean found =
        profile_has_name(&scenario->common, name) ||
        (spec != NULL && spec->teardown.text != NULL && token_has_name(spec->teardown.text, name));

    for (guint i = 0; !found && i < scenario->setup->len; i++)
        found = token_has_name(((Sql *) scenario->setup->pdata[i])->text, name);
    for (guint i = 0; !found && i < scenario->steps->len; i++)
        found = step_has_name(scenario->steps->pdata[i], name);
    for (guint i = 0; !found && i < scenario->sessions->len; i++)
        found = profile_has_name(&scenario->profiles[i], name) ||
                (spec != NULL && (step_has_name(spec->session_setups[i], name) ||
                                  step_has_name(spec->session_teardowns[i], name)));
    return found;
}

int
sql_line_at(const Sql *sql, int position)
{
    int line = sql->line;

    for (const char *c = sql->text; *c != '\0' && position > 1; c = g_utf8_next_char(c), position--)
        line += *c == '\n';
    return line;
}
