/* Deputies: rules 36 to 38, for one term. See common.pml for how to read and run it.
 *
 * Checks that nobody else's release or claim is stored while the term is valid, since the next term could start at
 * once. The model begins with an acknowledged claim, and has no bound on the number of renewals, offers or pings.
 *
 * Two things keep it small, and both favour a second leader:
 * - The others learn of each new spec as it is stored. One that learned later would wait longer, and one that had not
 *   learned would fail its compare-and-swap.
 * - The holder takes the latest deadline that it may as soon as it may, and may name any deputies in any renewal.
 */
#include "common.pml"

#ifndef DEPUTIES
#define DEPUTIES 2
#endif
#ifndef WRITES
#define WRITES 1 /* Renewals that may be unsettled at once. */
#endif
#ifndef D
#define D 2
#endif
#ifndef G
#define G 3
#endif
#define L D      /* Clocks of one rate need no margin. */
#define LONG G   /* The long duration, G * L / D. */

#define broken_promise_from_arrival      (variant == 1)  /* rule 36 */
#define broken_newest_promise_counts     (variant == 2)  /* rule 36 */
#define broken_promises_pass_g           (variant == 3)  /* rule 36 */
#define broken_no_deputy_covers_to_g     (variant == 4)  /* rule 36 */
#define broken_unsettled_write_ignored   (variant == 5)  /* rule 36 */
#define broken_conflict_settles_writes   (variant == 6)  /* rule 36 */
#define broken_offer_acknowledges_write  (variant == 7)  /* rule 36 */
#define broken_deadline_beyond_d         (variant == 8)  /* rule 36 */
#define broken_ended_term_resumes        (variant == 9)  /* rules 2 and 36 */
#define broken_anybody_releases_after_l  (variant == 10) /* rule 37 */
#define broken_release_without_waiting   (variant == 11) /* rule 37 */
#define broken_unnamed_deputy_releases   (variant == 12) /* rule 37 */
#define broken_deputy_ignores_renewal    (variant == 13) /* rule 37 */
#define broken_deputy_ignores_promise    (variant == 14) /* rule 37 */
#define broken_release_ignores_version   (variant == 15) /* rule 37 */
#define broken_long_duration_below_g     (variant == 16) /* rule 37 */
#define broken_release_after_goodbye     (variant == 17) /* rule 38 */
#define reaches_g_on_promises_alone      (variant == 18)
#define reaches_past_d_on_goodbye        (variant == 19)
#define reaches_write_voided_by_offer    (variant == 20)

#if DEPUTIES < 1 || DEPUTIES > 2 || G <= D
#error "DEPUTIES must be 1 or 2, and G above D"
#endif

#define LAST (DEPUTIES - 1)
#define names(set, d) (((set) >> (d)) & 1)

/* The holder. Record 0 is the last that was acknowledged. The others were sent since, on the version last seen. */
typedef Record {
  byte deputies;  /* A bit for each. */
  byte age        /* Ticks since it was sent. */
}
Record record[WRITES + 1];
byte unsettled;
byte term = D;    /* Ticks until the deadline that it has given. */

/* The store. Its version is ahead of the holder's view if a write has landed or an offer was made. */
byte stored_deputies;
byte unchanged;   /* Ticks since the spec changed. */
byte landed;      /* The unsettled write that it holds, or 0. */
bit offered;
bit takeover;     /* Another's release or claim is on its way, and names the present version. */

/* A ping, its answer and the promise are each known by what is left of D since the ping was sent. At 0 they are of no
 * use to the holder, and to the deputy an old ping is the same as a new one whose answer is lost. */
typedef Deputy {
  byte ping;
  byte answer;
  byte promise;      /* The latest that the holder has received. */
  bit has_answered;
  byte bound_for;    /* What is left of L since its last answer. */
  bit said_goodbye;
  bit goodbye_heard
}
Deputy deputy[DEPUTIES];

hidden byte i, cover, promised, deadline;

#define promise_of(d) (deputy[d].goodbye_heard -> G : deputy[d].promise)
#define left_of(limit) (record[i].age < (limit) -> (limit) - record[i].age : 0)

/* Sets `cover` to the ticks for which record i covers the term. */
inline work_out_cover() {
  if
  :: record[i].deputies == 0 -> promised = (broken_no_deputy_covers_to_g -> G : 0)
  :: record[i].deputies == 1 -> promised = promise_of(0)
  :: record[i].deputies == 2 -> promised = promise_of(LAST)
  :: record[i].deputies == 3 ->
     promised = (broken_newest_promise_counts -> larger(promise_of(0), promise_of(LAST))
                                              : smaller(promise_of(0), promise_of(LAST)))
  fi;
  promised = (broken_promises_pass_g -> promised : smaller(promised, left_of(G)));
  cover = larger(left_of(D), promised)
}

/* A deadline is never taken back. That is safe because it is at most D ahead, which any later write covers too. */
inline extend() {
  deadline = (broken_deadline_beyond_d -> G : D);
  for (i : 0 .. (broken_unsettled_write_ignored -> 0 : unsettled)) {
    work_out_cover();
    deadline = smaller(deadline, cover)
  }
  when(term > 0 || broken_ended_term_resumes, term = larger(term, deadline))
}

inline settle_writes() {
  for (i : 1 .. WRITES) { record[i].deputies = 0; record[i].age = 0 }
  unsettled = 0;
  landed = 0
}

/* The holder sees a newer version. All its writes named an older one, so any that is not in it will never land. */
inline see_newer_version() {
  forbid(reached, reaches_write_voided_by_offer && unsettled > 0 && landed == 0);
  i = (broken_offer_acknowledges_write && landed == 0 -> unsettled : landed);
  record[0].deputies = record[i].deputies;
  record[0].age = record[i].age;
  settle_writes();
  extend()
}

/* Once the term has ended for good, nothing is left to check. */
#define live (term > 0 || broken_ended_term_resumes)

proctype holder_and_store() provided (live) {
  byte choice;
  do
  :: atomic { term > 0 && unsettled < WRITES ->
       select(choice : 0 .. (1 << DEPUTIES) - 1);
       d_step { unsettled++; record[unsettled].deputies = choice; choice = 0 } }
  :: atomic { unsettled > 0 && landed == 0 && !offered ->
       select(choice : 1 .. unsettled);
       d_step { landed = choice; stored_deputies = record[landed].deputies; unchanged = 0; takeover = 0; choice = 0 } }
  /* With no compare-and-swap, a replica that has missed a renewal acts on the record before. */
  :: d_step { broken_release_ignores_version && unsettled > 0 && landed == 0 && !offered -> landed = 1 }
  /* An offer changes only an annotation: the version moves, and no wait starts again. */
  :: d_step { offered = 1; takeover = 0 }
  /* The holder sees the newest version, or one that an offer has already replaced. */
  :: d_step { landed > 0 || offered -> offered = 0; see_newer_version() }
  :: d_step { offered -> see_newer_version() }
  /* A conflict says only that the version has moved, which an earlier write of the holder's own may have done. */
  :: d_step { broken_conflict_settles_writes && landed > 0 -> settle_writes(); offered = 1; extend() }
  :: d_step { takeover -> forbid(two_terms, term > 0) }
  od
}

#define me deputy[d]
#define may_release (me.has_answered &&                                               \
                     (names(stored_deputies, d) || broken_unnamed_deputy_releases) && \
                     (unchanged >= L || broken_deputy_ignores_renewal) &&             \
                     (me.bound_for == 0 || broken_deputy_ignores_promise) &&          \
                     (!me.said_goodbye || broken_release_after_goodbye))

proctype deputy_and_link(byte d) provided (live) {
  do
  :: d_step { term > 0 && !me.said_goodbye -> me.ping = D }
  :: d_step { me.ping > 0 -> me.answer = me.ping; me.ping = 0; me.has_answered = 1; me.bound_for = L }
  :: d_step { me.answer > 0 ->
       me.promise = (broken_promise_from_arrival -> D : larger(me.promise, me.answer)); me.answer = 0; extend() }
  :: d_step { may_release -> takeover = 1 }
  /* After a goodbye it neither answers nor releases, so what it has answered makes no difference any more. */
  :: d_step { !me.said_goodbye -> me.said_goodbye = 1; me.ping = 0; me.bound_for = 0; me.has_answered = 1 }
  :: d_step { me.said_goodbye && !me.goodbye_heard -> me.goodbye_heard = 1; me.answer = 0; me.promise = 0; extend() }
  od
}

/* Any replica, be it a deputy or one that only reads the Lease. */
#define short_wait (broken_release_without_waiting -> L - 1 : L)
#define long_wait (broken_long_duration_below_g -> G - 1 : LONG)

proctype follower() provided (live) {
  do
  :: d_step { (stored_deputies == 0 || broken_anybody_releases_after_l) && unchanged >= short_wait -> takeover = 1 }
  :: d_step { unchanged >= long_wait -> takeover = 1 }
  od
}

#define goodbyes (deputy[0].goodbye_heard + deputy[LAST].goodbye_heard)

proctype clock() provided (live) {
  do
  :: d_step {
       for (i : 0 .. unsettled) { count_up(record[i].age, G) }
       for (i : 0 .. LAST) {
         count_down(deputy[i].ping);
         count_down(deputy[i].answer);
         count_down(deputy[i].promise);
         count_down(deputy[i].bound_for)
       }
       count_up(unchanged, LONG);
       count_down(term);
       extend();
       /* The term is still valid, though the last record was stored D or more ago. */
       forbid(reached, reaches_g_on_promises_alone && term > 0 && unchanged == G - 1 && goodbyes == 0 ||
                       reaches_past_d_on_goodbye && term > 0 && unchanged >= D && deputy[0].goodbye_heard &&
                       stored_deputies == 1)
     }
  od
}

init {
  atomic {
    choose_variant();
    run holder_and_store();
    run deputy_and_link(0);
    when(DEPUTIES > 1, run deputy_and_link(1));
    run follower();
    run clock()
  }
}
