/*
 * What the extension tells the client during a search.  The answers are short
 * texts, since a row would take longer to set up than most runs do to analyse.
 */
#ifndef ISOLATE_COMMON_PROTOCOL_H
#define ISOLATE_COMMON_PROTOCOL_H

/* isolate.search_observe() returns one of these for each busy session. */
typedef enum SessionState
{
    SESSION_RUNNING = 'r', /* or it has finished, which the client sees for itself */
    SESSION_BLOCKED = 'b',
    SESSION_AT_GATE = 'g'
} SessionState;

/*
 * A point is a place inside a step at which the step can pause.  It is named by its kind
 * and a count from 1, as in "s2"; extension/search/pause.c says what is counted.
 */
typedef enum PointKind
{
    POINT_BEFORE_STATEMENT = 'b', /* only the first has one */
    POINT_AFTER_SNAPSHOT = 'n',
    POINT_AFTER_STATEMENT = 's',
    POINT_AFTER_TABLE = 't',
    POINT_BEFORE_CALL = 'f',
    POINT_AFTER_DRAW = 'd',
    POINT_BEFORE_ROW = 'r',
    POINT_BEFORE_ADVISORY = 'a',

    /* With a count of 0, these say what else lies in a step that conflicts: */
    POINTS_PASSED_OVER = 'm', /* more like points than were reported */
    NO_POINT_AFTER_COMMIT = 'c',
    NO_POINT_AFTER_TIME = 'e', /* between now() and the snapshot or the first table lock */
    NO_POINT_AMONG_TABLES = 'l',
    NO_POINT_AFTER_READ = 'q', /* between what one statement reads and what it writes */
    NO_POINT_IN_ROUTINE = 'u', /* between the statements of a routine or a trigger */
    NO_CHOICE_OF_WAITER = 'w', /* it was released with another, in the server's own order */
    NO_CHOICE_OF_PLACE = 'p'   /* it felt where in a table the rows of several sessions were put */
} PointKind;

/*
 * A step's tag may end in TAG_PAUSES and the names of points, as in " pause=s2r10".  At each,
 * the session sends an INFO message of PAUSED_NOTICE and the name, and stops until
 * isolate.search_open_gate() is called.  What it does up to its next pause is a part of the step.
 */
#define TAG_PAUSES " pause="
#define PAUSED_NOTICE "isolate: paused="
#define MAX_PAUSES 32 /* in one step */

/* Which of the points that a run passed without pausing isolate.search_turn() is to report. */
typedef enum Splitting
{
    SPLIT_NOTHING,
    SPLIT_CONFLICTS, /* those before a part that conflicts with another session */
    SPLIT_COMMITS,   /* or that commits a write */
    SPLIT_EVERYTHING
} Splitting;

/*
 * isolate.search_turn() ends a run, and returns seven lines:
 *
 * 1. each RunFlag that holds.  Then, each after a space, the PLACE_COLUMNs from which a session
 *    may have copied another's values, by which a scan then ordered its rows;
 * 2. the rows that were removed or added, unless the catalogs changed.  Each is "-" or "+",
 *    its table's PLACE_COLUMN, a tab before each value, and a carriage return.  Values are
 *    escaped as by COPY;
 * 3. the cycles: words that each end in a CycleMark and a space;
 * 4. a digit for each step: the sum of its DrawKinds;
 * 5. a ConflictKind for each pair of steps, row by row;
 * 6. points: words of a step's number and a point's name, each ending in a space;
 * 7. a gap, if there is one.
 *
 * In lines 4 and 5, the parts that follow pauses count as further steps, in the order in
 * which they were let go.
 */
typedef enum RunFlag
{
    RUN_FILLED_LOG = 'f',
    RUN_CHANGED_SIZES = 'g',
    RUN_CHANGED_CATALOGS = 'c',
    RUN_CHANGED_SESSIONS = 's',
    RUN_MET_KEY_ORDER = 'k', /* it took rows of several sessions in the order of their values */
    RUN_FELT_KEY_ORDER = 'o' /* and that order mattered, with or without an ORDER BY */
} RunFlag;

typedef enum DrawKind
{
    DRAW_NUMBER = 1,  /* it used a sequence */
    DRAW_TIME = 2,    /* it read the running clock, or slept */
    DRAW_POSITION = 4 /* it put a row somewhere in a table */
} DrawKind;

/* With the search's seed in this setting, an ordinary run draws the same random values. */
#define SEED_SETTING "isolate.seed"
#define SEARCH_SEED 1

/* The stale reads come first. */
typedef enum CycleMark
{
    CYCLE_STALE_READ = '@', /* after the step of a guarded edge's read */
    CYCLE_ANOMALY = '.',    /* after a code, as are the rest */
    CYCLE_GUARDED = '!',
    CYCLE_BY_SESSION = '~'
} CycleMark;

/* Weakest first. */
typedef enum ConflictKind
{
    CONFLICT_NONE = '.',

    /* Had the later step come first, it would only have waited, to the same end. */
    CONFLICT_WAIT = '1',

    CONFLICT_PLAIN = '2',

    /* It shows only in what other steps do later, as a snapshot's shows in later reads. */
    CONFLICT_LATENT = '3',

    /* Only on the diagonal: the step committed a write. */
    CONFLICT_COMMITS_WRITE = 'w'
} ConflictKind;

/* What SQL does besides reading and writing rows. */
typedef enum StepEffect
{
    EFFECT_OPAQUE = 1 << 0, /* it cannot be seen into */
    EFFECT_ADVISORY = 1 << 1,
    EFFECT_SEQUENCE = 1 << 2,
    EFFECT_SLEEP = 1 << 16,
    EFFECT_UNDO = 1 << 3,      /* a subtransaction rolled back, and let go of its locks */
    EFFECT_IMPATIENT = 1 << 4, /* it ran under a timeout */
    EFFECT_SESSION = 1 << 5,   /* it left something in the session */
    EFFECT_CATALOG = 1 << 6,   /* or in the catalogs */
    EFFECT_TABLES = 1 << 13,   /* it may lock tables with no point between them */
    EFFECT_RANDOM = 1 << 7,
    EFFECT_START_TIME = 1 << 8, /* it read the time at which its transaction began */
    EFFECT_CLOCK = 1 << 9,      /* or a later one */
    EFFECT_UUID = 1 << 10,      /* it made a new one */
    EFFECT_LISTEN = 1 << 20,
    EFFECT_IDENTITY = 1 << 11, /* it could tell which session it ran in */
    EFFECT_LASTING = 1 << 12   /* after it, a backend that is reset is not as good as new */
} StepEffect;

/*
 * With isolate.report_effects on, in a search or not, a session reports these the first time
 * that it has each.  It sends an INFO message: EFFECTS_NOTICE and the bits, in decimal.
 */
#define EFFECTS_REPORTED                                                                           \
    (EFFECT_OPAQUE | EFFECT_IMPATIENT | EFFECT_RANDOM | EFFECT_START_TIME | EFFECT_CLOCK |         \
     EFFECT_UUID | EFFECT_IDENTITY | EFFECT_LASTING | EFFECT_LISTEN)
#define EFFECTS_NOTICE "isolate: effects="

/*
 * Outside a search, such a session's message may end in this, a number of microseconds since
 * 1970, and the end of the comment.  Its transaction then has that start time.
 */
#define START_TIME_TAG "/*isolate_now="

/*
 * In a search, such a session also sends FLOWS_NOTICE for each statement that it plans, once
 * for each step.  Words follow, each "a=b" and a space: a value may go from one of these
 * places to the other, or be tested for equality with one there.  A place's name begins with
 * its kind.  A relation is known by hashname(), which a new set-up does not change.
 */
#define FLOWS_NOTICE "isolate: flows="

typedef enum PlaceKind
{
    PLACE_COLUMN = 'c',   /* c<table>.<column> */
    PLACE_SEQUENCE = 's', /* s<sequence> */
    PLACE_CLOCK = 't',
    PLACE_PARAMETER = '$', /* $<number> */
    PLACE_RESULT = 'r',    /* r.<column> */
    PLACE_LOCAL = 'q',     /* q<subquery>.<column>, in this statement alone */
    PLACE_FIELD = 'f',     /* f<name>, of the row that a trigger assigns to */
    PLACE_FELT = '!',      /* where values are sorted, compared, computed with or computed */
    PLACE_EVERYWHERE = '*',
    PLACE_ROW_ORDER = 'o', /* that in which the statement happens to meet rows */

    /* These say something of the other place: */
    PLACE_SORTED = 'k',  /* the rows of one scan are sorted by it */
    PLACE_LITERAL = '#', /* #<integer> is written there */
    PLACE_NEXT = '@',    /* @<integer> is the first that the sequence will give */
    PLACE_DRAWN = '+'    /* the sequence is drawn from */
} PlaceKind;

#endif
