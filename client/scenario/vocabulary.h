/*
 * vocabulary.h
 *    The engines, isolation levels, units and anomaly codes that a scenario can name.
 *    Everything returned is static.
 */
#ifndef ISOLATE_SCENARIO_VOCABULARY_H
#define ISOLATE_SCENARIO_VOCABULARY_H

#include <glib.h>

#include "common/anomaly.h"
#include "sql/dialect.h"

/* To ask for MySQL is to ask for whichever mysqld there is, which may be MariaDB's. */
typedef enum EngineKind
{
    ENGINE_UNSET,
    ENGINE_POSTGRES,
    ENGINE_MYSQL,
    ENGINE_MARIADB
} EngineKind;

/* Weakest first. */
typedef enum Level
{
    LEVEL_UNSET,
    LEVEL_READ_UNCOMMITTED,
    LEVEL_READ_COMMITTED,
    LEVEL_REPEATABLE_READ,
    LEVEL_SERIALIZABLE
} Level;

#define LEVEL_BIT(level) (1U << (level))

/* What a declaration for LEVEL_UNSET is listed under. */
#define ANY_LEVEL "as written"

/* What must appear to have run alone. */
typedef enum Unit
{
    UNIT_UNSET,
    UNIT_TRANSACTION,
    UNIT_SESSION
} Unit;

/* Letter case is ignored, and a level's words may be joined by "-" or "_". */
extern gboolean level_parse(const char *text, Level *level, GError **error);
extern gboolean unit_parse(const char *text, Unit *unit, GError **error);
extern const AnomalyKind *anomaly_kind_parse(const char *code, GError **error);

extern gboolean engine_parse(const char *text, EngineKind *engine, GError **error);

/* As in a scenario, and as its makers write it. */
extern const char *engine_name(EngineKind engine);
extern const char *engine_title(EngineKind engine);
extern Dialect engine_dialect(EngineKind engine);

extern const char *level_name(Level level);
extern const char *unit_name(Unit unit);

/* What the thread's dialect makes of it. */
extern Level level_in_effect(Level level);

#define SQLSTATE_LENGTH 5
#define SQLSTATE_SUCCESS "00000"
#define SQLSTATE_FOREIGN_KEY "23503"
#define SQLSTATE_CHECK "23514"
#define SQLSTATE_UNIQUE "23505"
#define SQLSTATE_EXCLUSION "23P01"
#define SQLSTATE_SERIALIZATION_FAILURE "40001"
#define SQLSTATE_SYNTAX_OR_NAME_CLASS "42"
#define SQLSTATE_RAISED "P0001"
#define SQLSTATE_DEADLOCK "40P01"
#define SQLSTATE_LOCK_NOT_AVAILABLE "55P03"
#define SQLSTATE_QUERY_CANCELED "57014"

/*
 * An error's code is its number on MySQL, and elsewhere its SQLSTATE.  This says whether a code,
 * which may be NULL, is the second, or is the number of what PostgreSQL calls that.
 */
extern gboolean sqlstate_means(const char *code, const char *sqlstate);

/* In PostgreSQL's dialect, any but those numbers is more likely a SQLSTATE that lacks a digit. */
extern gboolean sqlstate_is_number(const char *code);

/* Both take NULL.  The second is for errors after which the transaction may be tried again. */
extern gboolean sqlstate_is_timeout(const char *code);
extern gboolean sqlstate_is_transient(const char *code);

/* A unique or exclusion violation.  It takes NULL too. */
extern gboolean sqlstate_is_duplicate(const char *code);

#endif
