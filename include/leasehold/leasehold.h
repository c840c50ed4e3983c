/** @file
 * leasehold for C99, and for any C++. docs/c.md is its manual, and lists the options. Later releases only add to it.
 *
 * A function that can fail returns an error, or NULL if it has succeeded. After an error its results are NULL. Text is
 * copied, and times are in seconds. Every function is safe from any thread, but none from a signal handler, and none is
 * a cancellation point. No code of yours runs on the library's threads: all news comes from leasehold_next_event().
 */
#ifndef LEASEHOLD_LEASEHOLD_H
#define LEASEHOLD_LEASEHOLD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/** Why a call has failed. */
typedef struct leasehold_error leasehold_error;
/** A place where Leases are kept. */
typedef struct leasehold_store leasehold_store;
/** A running elector, observer, semaphore, member of a group of shards, job or schedule. */
typedef struct leasehold_recipe leasehold_recipe;
/** One spell of leadership, of owning a slot or a shard, or of running a job. It may outlive its recipe. */
typedef struct leasehold_term leasehold_term;

/** Names and values in turn, and then NULL, as in `{"identity", "a", "lease_duration", "30s", NULL}`. NULL for none. */
typedef const char* const* leasehold_options;

/** The library's release, such as "0.3.0". */
const char* leasehold_version(void);

/** For programs: a word such as "invalid_options". It lasts as long as the error. */
const char* leasehold_error_code(const leasehold_error* error);
/** For people: the cause and the cure. It lasts as long as the error, and never holds a credential. */
const char* leasehold_error_message(const leasehold_error* error);
/** Like the other functions that free or close, it does nothing with NULL. */
void leasehold_error_free(leasehold_error* error);

/** `kind` is "kubernetes", "nomad", "file" or "sandbox". Reads files and the environment, and sends nothing. */
leasehold_error* leasehold_store_open(const char* kind, leasehold_options options, leasehold_store** store);
/** Its recipes run on. */
void leasehold_store_close(leasehold_store* store);
/** For tests: moves the time of a "sandbox" store, or makes a fault in it. `answer` may be NULL. */
leasehold_error* leasehold_sandbox_do(leasehold_store* store, const char* action, const char* argument, char** answer);

/** Campaigns for the Lease `name`. Like the next five, it returns at once, and runs on threads of its own. */
leasehold_error* leasehold_open_elector(leasehold_store* store, const char* name, leasehold_options options,
                                        leasehold_recipe** recipe);
/** Follows who holds the Lease `name`, and never writes. */
leasehold_error* leasehold_open_observer(leasehold_store* store, const char* name, leasehold_options options,
                                         leasehold_recipe** recipe);
/** Takes one of `count` slots, when one is free. */
leasehold_error* leasehold_open_slots(leasehold_store* store, const char* name, uint32_t count,
                                      leasehold_options options, leasehold_recipe** recipe);
/** Joins a group that shares out `count` shards. */
leasehold_error* leasehold_open_shards(leasehold_store* store, const char* name, uint32_t count,
                                       leasehold_options options, leasehold_recipe** recipe);
/** Starts runs until the job for `key` is done, here or on another replica, or has failed here. */
leasehold_error* leasehold_open_job(leasehold_store* store, const char* name, const char* key,
                                    leasehold_options options, leasehold_recipe** recipe);
/** Starts a run for each tick that no replica has done. `period` is a duration, such as "1h". */
leasehold_error* leasehold_open_schedule(leasehold_store* store, const char* name, const char* period,
                                         leasehold_options options, leasehold_recipe** recipe);

/** Begins to leave for good, and returns at once. Read on until LEASEHOLD_FINISHED. */
leasehold_error* leasehold_stop(leasehold_recipe* recipe);
/** Stops, waits for the release, and frees the recipe. No other call on it may be under way.
 *
 * First let go of its terms. Otherwise this waits for drain_timeout, and the Lease is left to expire.
 */
void leasehold_close(leasehold_recipe* recipe);

/** What an event tells. Ignore any that you do not know. */
enum leasehold_event_type {
  /** A term has begun: start the work. The Lease is not released until you let go of the term. */
  LEASEHOLD_STARTED = 1,
  /** Start no more work in that term, and then let go of it. It follows every LEASEHOLD_STARTED, even if you have let
     go. */
  LEASEHOLD_STOPPING = 2,
  /** That term is over, so abort any work that is left. Jobs and schedules do not send it. */
  LEASEHOLD_STOPPED = 3,
  /** The Lease, or a slot, has another holder. If several changes wait to be read, only the last is kept. */
  LEASEHOLD_LEADER = 4,
  /** An entry for your log, if the option `log` is "events". */
  LEASEHOLD_LOG = 5,
  /** The recipe has ended. Every later call gives this event again, and so does any call in a forked child. */
  LEASEHOLD_FINISHED = 6
};

/** One piece of news. Its text is never NULL, and lasts as long as the event. Later releases may add fields. */
typedef struct leasehold_event {
  int type;       /**< A leasehold_event_type. */
  uint32_t index; /**< The slot or the shard that it is about, or else 0. */
  uint64_t token; /**< That of the term that it is about, or else 0. */
  /** For LEASEHOLD_STARTED, and otherwise NULL. It is yours: give it to leasehold_term_free() in the end. */
  leasehold_term* term;
  /** For LEASEHOLD_STARTED under a schedule: the tick that is to be run, in microseconds since 1970. */
  int64_t tick;
  /** For LEASEHOLD_STOPPED: why, such as "released". For LEASEHOLD_FINISHED: "stopped", "failed" or "forked", or for a
   * job, "done_here" or "done_elsewhere". */
  const char* reason;
  const char* identity; /**< For LEASEHOLD_LEADER: the holder, or "" for nobody. */
  const char* value;    /**< For an observer's LEASEHOLD_LEADER: what the holder publishes. */
  const char* level;    /**< For LEASEHOLD_LOG: "debug", "info", "warning" or "error". */
  const char* message;  /**< For LEASEHOLD_LOG: one line. */
  /** For LEASEHOLD_FINISHED: why it has "failed" or "forked", and otherwise NULL. It goes with the event. */
  const leasehold_error* error;
} leasehold_event;

/** A descriptor that is readable while leasehold_next_event() should be called, or -1 for NULL. Only poll it. */
int leasehold_fd(const leasehold_recipe* recipe);
/** Waits up to `timeout` for an event, or for ever if that is negative. With none, or after a signal, gives NULL. */
leasehold_error* leasehold_next_event(leasehold_recipe* recipe, double timeout, leasehold_event** event);
/** Leaves its term alone. */
void leasehold_event_free(leasehold_event* event);

/** Whether the term lasts at this instant, by the clock. Once 0, it stays 0. In a forked child, and for NULL, it is 0.
 */
int leasehold_term_valid(const leasehold_term* term);
/** How long the term is certain to last. Use it as the work's time-out. */
double leasehold_term_remaining(const leasehold_term* term);
/** Whether no more work may start, since a stop has begun or the term is over. */
int leasehold_term_stopping(const leasehold_term* term);
/** A fencing token, higher than that of every earlier term on the same Lease, slot or shard. 0 for NULL. */
uint64_t leasehold_term_token(const leasehold_term* term);
/** Waits between two pieces of work, and returns whether another may start. A stop or a loss ends the wait. */
int leasehold_term_idle_for(const leasehold_term* term, double seconds);
/** Ends the term unless this is called again within `timeout`. INFINITY disarms it. */
leasehold_error* leasehold_term_arm_watchdog(const leasehold_term* term, double timeout);
/** Gives another handle, which also holds the release back until you let go of it. NULL if the term is stopping. */
leasehold_error* leasehold_term_keep(const leasehold_term* term, leasehold_term** kept);
/** Says that the work under this handle has ended. A term goes on, but a run then counts as never started. */
leasehold_error* leasehold_term_let_go(leasehold_term* term);
/** As leasehold_term_let_go(), but a run is recorded as complete. Give it the event's own handle. */
leasehold_error* leasehold_term_succeed(leasehold_term* term);
/** As leasehold_term_succeed(), but a run has failed, and any other term is given up. `how` goes into the log. */
leasehold_error* leasehold_term_fail(leasehold_term* term, const char* how);
/** As leasehold_term_let_go(), and frees the handle. */
void leasehold_term_free(leasehold_term* term);

/** Drains and releases, but campaigns on. An elector may name an `heir`; otherwise pass NULL. Not for shards. */
leasehold_error* leasehold_step_down(leasehold_recipe* recipe, const char* heir);
/** Says that this replica is unfit: its terms drain, and it takes no more until leasehold_rejoin(). */
leasehold_error* leasehold_withdraw(leasehold_recipe* recipe);
/** Takes terms again. */
leasehold_error* leasehold_rejoin(leasehold_recipe* recipe);
/** Changes the option "value" or "priority" while the recipe runs. */
leasehold_error* leasehold_set(leasehold_recipe* recipe, const char* option, const char* value);

/** `what` is "identity"; "metrics", for Prometheus; "trouble" with the store, or ""; "stuck", which is "" unless only a
 * restart would help; or "renew_deadline", the most seconds that a term can have left. */
leasehold_error* leasehold_get(const leasehold_recipe* recipe, const char* what, char** text);
/** Who holds the Lease, or the slot or shard `index`, and what it publishes. Both are "" for nobody. Either result may
 * be NULL. It can be out of date, so never act as the holder on it. */
leasehold_error* leasehold_holder(const leasehold_recipe* recipe, uint32_t index, char** identity, char** value);
/** The shard that a key of `size` bytes belongs to, among `count`. The mapping never changes. */
leasehold_error* leasehold_shard_for(const void* key, size_t size, uint32_t count, uint32_t* shard);
/** For each result of the type `char*`. */
void leasehold_text_free(char* text);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
