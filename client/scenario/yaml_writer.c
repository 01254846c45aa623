#include "scenario/yaml_writer.h"

#include <string.h>
#include <yaml.h>

#include "scenario/document.h"
#include "sql/token.h"

/* The longest SQL that shares a line with its session. */
#define BRIEF_SQL 60

typedef yaml_emitter_t Out;

static int
append(void *text, unsigned char *bytes, size_t length)
{
    g_string_append_len(text, (const char *) bytes, (gssize) length);
    return TRUE;
}

static void
put_scalar(Out *out, const char *text, yaml_scalar_style_t style)
{
    yaml_event_t event;

    if (yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *) text, -1, TRUE, TRUE,
                                     style))
        yaml_emitter_emit(out, &event);
}

/* libyaml adds quotes where the syntax needs them, but not where the meaning does. */
static void
put_text(Out *out, const char *text)
{
    gboolean odd_line_end = strstr(text, "\xC2\x85") != NULL || strstr(text, "\u2028") != NULL ||
                            strstr(text, "\u2029") != NULL;
    gboolean quoted = odd_line_end || document_means_null(text) || g_str_equal(text, "<<") ||
                      value_literal_type(text) != TYPE_UNKNOWN;

    put_scalar(out, text,
               quoted                       ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
               : strchr(text, '\n') != NULL ? YAML_LITERAL_SCALAR_STYLE
                                            : YAML_PLAIN_SCALAR_STYLE);
}

static void
put_value(Out *out, const char *text, gboolean typed)
{
    if (text == NULL || (typed && value_literal_type(text) != TYPE_UNKNOWN))
        put_scalar(out, text != NULL ? text : "null", YAML_PLAIN_SCALAR_STYLE);
    else
        put_text(out, text);
}

/* These three leave out what is NULL, negative or false. */
static void
put_pair(Out *out, const char *key, const char *text)
{
    if (text == NULL)
        return;
    put_text(out, key);
    put_text(out, text);
}

static void
put_number(Out *out, const char *key, gint64 number)
{
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, number);

    if (number < 0)
        return;
    put_text(out, key);
    put_value(out, text, TRUE);
}

static void
put_flag(Out *out, const char *key, gboolean set)
{
    if (!set)
        return;
    put_text(out, key);
    put_value(out, "true", TRUE);
}

/* Both write the key first, unless it is NULL. */
static void
begin_list(Out *out, const char *key, gboolean one_line)
{
    yaml_event_t event;

    if (key != NULL)
        put_text(out, key);
    yaml_sequence_start_event_initialize(
        &event, NULL, NULL, TRUE, one_line ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
    yaml_emitter_emit(out, &event);
}

static void
begin_mapping(Out *out, const char *key, gboolean one_line)
{
    yaml_event_t event;

    if (key != NULL)
        put_text(out, key);
    yaml_mapping_start_event_initialize(
        &event, NULL, NULL, TRUE, one_line ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE);
    yaml_emitter_emit(out, &event);
}

static void
end_list(Out *out)
{
    yaml_emitter_emit(out, &(yaml_event_t){.type = YAML_SEQUENCE_END_EVENT});
}

static void
end_mapping(Out *out)
{
    yaml_emitter_emit(out, &(yaml_event_t){.type = YAML_MAPPING_END_EVENT});
}

static void
put_texts(Out *out, const char *key, gpointer const *texts, guint count, gboolean one_line)
{
    if (count == 0)
        return;
    begin_list(out, key, one_line);
    for (guint i = 0; i < count; i++)
        put_text(out, texts[i]);
    end_list(out);
}

static void
put_values(Out *out, const char *key, const GPtrArray *values)
{
    gboolean positional = values_are_positional(values);

    if (values == NULL || values->len == 0)
        return;
    (positional ? begin_list : begin_mapping)(out, key, TRUE);
    for (guint i = 0; i < values->len; i++)
    {
        const Value *value = values->pdata[i];

        if (!positional)
            put_text(out, value->name);
        put_value(out, value->text, value->type != TYPE_UNKNOWN && value->type != TYPE_TEXT);
    }
    (positional ? end_list : end_mapping)(out);
}

static void
put_profile(Out *out, const Profile *profile)
{
    if (profile->settings->len > 0)
    {
        begin_mapping(out, "settings", FALSE);
        for (guint i = 0; i < profile->settings->len; i++)
        {
            const Setting *setting = profile->settings->pdata[i];

            put_text(out, setting->name);
            put_value(out, setting->value, TRUE);
        }
        end_mapping(out);
    }
    put_values(out, "variables", profile->variables);
    put_number(out, "retry", profile->retries);
}

/* Whether the steps alone give the sessions, in their order. */
static gboolean
sessions_go_without_saying(const Scenario *scenario)
{
    guint met = 0;

    for (guint i = 0; i < scenario->steps->len; i++)
    {
        guint session = ((const Step *) scenario->steps->pdata[i])->session;

        if (session > met)
            return FALSE;
        met += session == met;
    }
    return met == scenario->sessions->len;
}

static void
put_sessions(Out *out, const Scenario *scenario)
{
    const GPtrArray *names = scenario->sessions;
    gboolean profiled = FALSE;

    for (guint i = 0; i < names->len; i++)
    {
        const Profile *profile = &scenario->profiles[i];

        profiled |= profile->level != LEVEL_UNSET || profile->retries != RETRIES_UNSET ||
                    profile->settings->len + profile->variables->len > 0;
    }
    if (!profiled)
    {
        put_texts(out, "sessions", names->pdata,
                  sessions_go_without_saying(scenario) ? 0 : names->len, TRUE);
        return;
    }
    begin_mapping(out, "sessions", FALSE);
    for (guint i = 0; i < names->len; i++)
    {
        begin_mapping(out, names->pdata[i], FALSE);
        put_pair(out, "isolation", level_name(scenario->profiles[i].level));
        put_profile(out, &scenario->profiles[i]);
        end_mapping(out);
    }
    end_mapping(out);
}

/* One text reads best, but only semicolons could part its statements again. */
static void
put_setup(Out *out, const GPtrArray *setup)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    g_autoptr(GString) joined = g_string_new(NULL);
    gboolean parted = TRUE;

    for (guint i = 0; i < setup->len; i++)
    {
        char *text = ((const Sql *) setup->pdata[i])->text;

        parted &= g_str_has_suffix(text, ";") && !token_ends_in_comment(text);
        g_ptr_array_add(texts, text);
        g_string_append_printf(joined, "%s\n", text);
    }
    if (parted && setup->len > 0)
        put_pair(out, "setup", joined->str);
    else
        put_texts(out, "setup", texts->pdata, texts->len, FALSE);
}

static void
put_rows(Out *out, const char *key, const GPtrArray *rows)
{
    begin_list(out, key, TRUE);
    for (guint i = 0; i < rows->len; i++)
    {
        const GPtrArray *row = rows->pdata[i];

        begin_list(out, NULL, TRUE);
        for (guint column = 0; column < row->len; column++)
            put_value(out, row->pdata[column], TRUE);
        end_list(out);
    }
    end_list(out);
}

static void
put_claims(Out *out, const Step *step)
{
    const Claims *claims = &step->claims;
    g_auto(GStrv) allowed = g_strsplit(step->allowed.sqlstates, " ", -1);

    begin_mapping(out, "expect", TRUE);
    if (claims->blocks || claims->no_wait)
    {
        put_text(out, "blocks");
        put_value(out, claims->blocks ? "true" : "false", TRUE);
    }
    put_flag(out, "ok", claims->ok);
    put_flag(out, "timeout", claims->timeout);
    put_pair(out, "error", claims->sqlstate[0] != '\0' ? claims->sqlstate : NULL);
    put_texts(out, "may_error", (gpointer *) allowed, g_strv_length(allowed), TRUE);
    put_number(out, "row_count", claims->counts ? (gint64) claims->row_count : -1);
    if (claims->rows != NULL)
        put_rows(out, "rows", claims->rows);
    if (claims->notified != NULL)
        put_rows(out, "notified", claims->notified);
    end_mapping(out);
}

static gboolean
expects_anything(const Step *step)
{
    return claims_any(&step->claims) || step->allowed.sqlstates[0] != '\0';
}

static gboolean
is_brief(const Step *step)
{
    return strlen(step->sql.text) <= BRIEF_SQL && strpbrk(step->sql.text, "\n,:'[{") == NULL &&
           !expects_anything(step) && step->name == NULL && step->note == NULL &&
           step->when.text == NULL && step->pauses == NULL;
}

static void
put_pause(Out *out, const Step *step, guint index)
{
    if (step->pauses == NULL || index == step->pauses->len)
        return;

    g_autofree char *point = point_describe(g_array_index(step->pauses, Pause, index).point);

    put_pair(out, "pause", point);
}

static void
put_step(Out *out, const Scenario *scenario, const Step *step)
{
    begin_mapping(out, NULL, is_brief(step));
    put_pair(out, "session", scenario->sessions->pdata[step->session]);
    put_pair(out, "label", step->name);
    put_pair(out, "barrier", step->barrier);
    put_pair(out, "when", step->when.text);
    put_pair(out, "sql", step->sql.text);
    put_values(out, "args", step->arguments);
    put_pause(out, step, 0);
    if (step->into != NULL)
        put_texts(out, "into", (gpointer *) step->into, g_strv_length(step->into), TRUE);
    if (expects_anything(step))
        put_claims(out, step);
    put_pair(out, "note", step->note);
    end_mapping(out);
}

/* Ends the pauses that come before a position.  Each session has a step and the pause it is at. */
static void
put_resumes(Out *out, const Scenario *scenario, const Step **steps, guint *at, guint position)
{
    for (;;)
    {
        guint earliest = position;
        guint session = 0;

        for (guint i = 0; i < scenario->sessions->len; i++)
            if (steps[i] != NULL && steps[i]->pauses != NULL && at[i] < steps[i]->pauses->len &&
                g_array_index(steps[i]->pauses, Pause, at[i]).until < earliest)
            {
                earliest = g_array_index(steps[i]->pauses, Pause, at[i]).until;
                session = i;
            }
        if (earliest == position)
            return;
        begin_mapping(out, NULL, FALSE);
        put_pair(out, "resume", scenario->sessions->pdata[session]);
        put_pause(out, steps[session], ++at[session]);
        end_mapping(out);
    }
}

static void
put_steps(Out *out, const Scenario *scenario)
{
    const Step *latest[SCENARIO_MAX_SESSIONS] = {0};
    guint at[SCENARIO_MAX_SESSIONS] = {0};

    begin_list(out, "steps", FALSE);
    for (guint i = 0; i < scenario->steps->len; i++)
    {
        const Step *step = scenario->steps->pdata[i];

        put_resumes(out, scenario, latest, at, step->position);
        put_step(out, scenario, step);
        latest[step->session] = step;
        at[step->session] = 0;
    }
    put_resumes(out, scenario, latest, at, G_MAXUINT);
    end_list(out);
}

static void
put_invariant(Out *out, const Invariant *invariant)
{
    gboolean as_written = (invariant->broken & LEVEL_BIT(LEVEL_UNSET)) != 0;

    begin_mapping(out, NULL, FALSE);
    put_pair(out, invariant_kind_names[invariant->kind], invariant->sql.text);
    put_pair(out, "name", invariant->name);
    if (invariant->broken <= LEVEL_BIT(LEVEL_UNSET))
        put_flag(out, "broken", as_written);
    else
    {
        begin_list(out, "broken", TRUE);
        for (Level level = LEVEL_UNSET; level <= LEVEL_SERIALIZABLE; level++)
            if (invariant->broken & LEVEL_BIT(level))
                put_value(out, level != LEVEL_UNSET ? level_name(level) : "true", TRUE);
        end_list(out);
    }
    end_mapping(out);
}

static void
put_codes(Out *out, const char *key, const GArray *declarations, Level level)
{
    g_autoptr(GPtrArray) codes = g_ptr_array_new();

    for (guint i = 0; i < declarations->len; i++)
        if (g_array_index(declarations, Declaration, i).level == level)
            g_ptr_array_add(codes, (char *) g_array_index(declarations, Declaration, i).kind->code);
    put_texts(out, key, codes->pdata, codes->len, TRUE);
}

static void
put_anomalies(Out *out, const GArray *declarations)
{
    gboolean by_level = FALSE;

    for (guint i = 0; i < declarations->len; i++)
        by_level |= g_array_index(declarations, Declaration, i).level != LEVEL_UNSET;
    if (!by_level)
    {
        put_codes(out, "anomalies", declarations, LEVEL_UNSET);
        return;
    }
    begin_mapping(out, "anomalies", FALSE);
    for (Level level = LEVEL_UNSET; level <= LEVEL_SERIALIZABLE; level++)
        put_codes(out, level != LEVEL_UNSET ? level_name(level) : ANY_LEVEL, declarations, level);
    end_mapping(out);
}

static void
put_heading(Out *out, const Scenario *scenario)
{
    const Requirements *needs = &scenario->requires;

    put_pair(out, "name", scenario->name);
    put_pair(out, "description", scenario->description);
    put_texts(out, "tags", scenario->tags->pdata, scenario->tags->len, TRUE);
    put_texts(out, "links", scenario->links->pdata, scenario->links->len, FALSE);
    if (scenario->dialect != engine_dialect(scenario->engine))
        put_pair(out, "engine",
                 engine_name(scenario->dialect == DIALECT_MYSQL ? ENGINE_MYSQL : ENGINE_POSTGRES));
    else if (scenario->engine != ENGINE_UNSET)
        put_pair(out, "engine", engine_name(scenario->engine));
    if (needs->engine != ENGINE_UNSET || needs->server_major > 0 || needs->superuser ||
        needs->prepared_transactions)
    {
        begin_mapping(out, "requires", TRUE);
        put_pair(out, "engine", needs->engine != ENGINE_UNSET ? engine_name(needs->engine) : NULL);
        put_number(out, "server", needs->server_major > 0 ? needs->server_major : -1);
        put_flag(out, "superuser", needs->superuser);
        put_flag(out, "prepared_transactions", needs->prepared_transactions);
        end_mapping(out);
    }
    put_pair(out, "isolation", level_name(scenario->level));
    put_pair(out, "unit", scenario->unit != UNIT_UNSET ? unit_name(scenario->unit) : NULL);
    put_flag(out, "incomplete", scenario->incomplete);
    put_pair(out, "probes", scenario->probes != NULL ? scenario->probes->code : NULL);
}

static void
put_scenario(Out *out, const Scenario *scenario)
{
    begin_mapping(out, NULL, FALSE);
    put_heading(out, scenario);
    put_anomalies(out, scenario->declarations);
    put_profile(out, &scenario->common);
    put_sessions(out, scenario);
    put_setup(out, scenario->setup);
    put_steps(out, scenario);
    if (scenario->invariants->len > 0)
    {
        begin_list(out, "invariants", FALSE);
        for (guint i = 0; i < scenario->invariants->len; i++)
            put_invariant(out, scenario->invariants->pdata[i]);
        end_list(out);
    }
    put_texts(out, "serial_outcomes", scenario->serial_outcomes->pdata,
              scenario->serial_outcomes->len, FALSE);
    end_mapping(out);
}

char *
yaml_writer_write(const Scenario *scenario)
{
    GString *text = g_string_new(NULL);
    yaml_event_t event;
    Out out;

    yaml_emitter_initialize(&out);
    yaml_emitter_set_output(&out, append, text);
    yaml_emitter_set_unicode(&out, TRUE);
    yaml_emitter_set_width(&out, -1);
    yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING);
    yaml_emitter_emit(&out, &event);
    yaml_document_start_event_initialize(&event, NULL, NULL, NULL, TRUE);
    yaml_emitter_emit(&out, &event);
    put_scenario(&out, scenario);
    yaml_document_end_event_initialize(&event, TRUE);
    yaml_emitter_emit(&out, &event);
    yaml_emitter_delete(&out);
    return g_string_free(text, FALSE);
}
