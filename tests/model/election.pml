/* The plain election: rules 1 to 5, 8, 9, 13 and 25 of docs/protocol.md. See common.pml for how to read and run it.
 *
 * Checks that no two terms are ever valid at once, and that each term's token is above all earlier ones.
 *
 * The store keeps its history, so that a replica can learn of any version later than the last that it saw, however
 * old. That stands for replies, reads and watches alike. Each replica is an instance, and all have one identity.
 */
#include "common.pml"

#ifndef REPLICAS
#define REPLICAS 2
#endif
#ifndef VERSIONS
#define VERSIONS 5 /* How often the Lease changes. */
#endif
#ifndef TICKS
#define TICKS 2    /* D of replica 0. That of the others is a tick shorter, but at least 1. */
#endif

#define broken_write_ignores_version     (variant == 1)  /* rule 1 */
#define broken_deadline_from_reply       (variant == 2)  /* rule 2 */
#define broken_late_claim_starts_term    (variant == 3)  /* rule 2 */
#define broken_overtaken_claim_is_ours   (variant == 4)  /* rule 3 */
#define broken_twins_record_is_ours      (variant == 5)  /* rule 3 */
#define broken_token_restarts_with_lease (variant == 6)  /* rule 4 */
#define broken_waits_own_duration        (variant == 7)  /* rule 8 */
#define broken_renewal_does_not_delay    (variant == 8)  /* rule 8 */
#define broken_deletion_frees_lease      (variant == 9)  /* rule 9 */
#define broken_new_lease_ends_wait       (variant == 10) /* rule 9 */
#define broken_new_lease_is_released     (variant == 11) /* rule 9 */
#define broken_release_before_term_ends  (variant == 12) /* rule 13 */
#define broken_witness_needs_no_death    (variant == 13) /* rule 25 */
#define broken_witness_goes_by_identity  (variant == 14) /* rule 25 */
#define broken_witness_ignores_version   (variant == 15) /* rule 25 */
#define excluded_unseen_term_deleted     (variant == 16)
#define excluded_unseen_claim_deleted    (variant == 17)
#define reaches_term_after_witness       (variant == 18)
#define reaches_term_after_deletion      (variant == 19)

#define D(r) ((r) == 0 || TICKS == 1 -> TICKS : TICKS - 1)
#define L(r) D(r) /* Clocks of one rate need no margin. */
#define NOBODY 255

mtype = { missing, held, released };

typedef Record {
  mtype state;    /* 0 in a place that is not in use. */
  byte holder;    /* The instance in the live mark. */
  byte uid;       /* The version that created the Lease. */
  byte acquired;  /* The version of the claim, which stands for acquireTime. */
  /* These two are what the writer remembers of the write, which it knows by its renewTime. */
  bit awaited;    /* The writer has seen no change since it sent this. */
  byte good_for   /* What is left of D since then. */
}

Record history[VERSIONS + 1];
byte newest;
#define stored history[newest]

/* Writes on their way. One on an outdated version can never land, and is dropped. Of those that a replica sends on one
 * version at most one lands, so one place is enough. A creation names no version, so it has a place of its own. */
Record flight[2 * REPLICAS + 1];
#define update_by(r) (r)
#define creation_by(r) (REPLICAS + (r))
#define BY_WITNESS (2 * REPLICAS)
#define is_creation(w) ((w) >= REPLICAS && (w) < BY_WITNESS)

typedef Replica {
  bit started;
  bit dead;
  bit owns;             /* The newest record that it has seen is its own. */
  byte view;            /* The version of that record. */
  byte term;            /* Ticks until its term ends, or 0 if it has none. */
  byte expiry;          /* Ticks until the holder on the record expires. */
  byte displaced;       /* Ticks until a holder that vanished from the record has surely stopped. */
  byte displaced_holder = NOBODY
}

Replica replica[REPLICAS];
#define me replica[r]
#define seen history[me.view]
#define running(r) (replica[r].started && !replica[r].dead)

byte highest_token;
bit crashed, witnessed;

hidden byte i, j, count;

#define set(record, to_state, to_holder, to_uid, to_acquired, to_awaited, to_good_for)                     \
  record.state = to_state; record.holder = to_holder; record.uid = to_uid; record.acquired = to_acquired; \
  record.awaited = to_awaited; record.good_for = to_good_for
#define erase(record) set(record, 0, 0, 0, 0, 0, 0)

inline stop_waiting(who) { who.expiry = 0; who.displaced = 0; who.displaced_holder = NOBODY }

/* Drops what would only tell equal states apart: versions that nobody can see any more, and waits once the last
 * version has been written. */
inline tidy() {
  count = newest;
  for (i : 0 .. REPLICAS - 1) {
    count = (running(i) -> smaller(count, replica[i].view) : count);
    when(newest == VERSIONS, stop_waiting(replica[i]))
  }
  for (i : 0 .. VERSIONS) { when(i < count, erase(history[i])) }
  skip
}

/* The store */

#define ignores_version(w) ((w) == BY_WITNESS -> broken_witness_ignores_version : broken_write_ignores_version)

inline next_version() {
  newest++;
  for (j : 0 .. BY_WITNESS) {
    when(newest == VERSIONS || !is_creation(j) && !ignores_version(j), erase(flight[j]))
  }
  tidy()
}

#define can_land(w) (flight[w].state != 0 && is_creation(w) == (stored.state == missing))

/* A release, a deletion or a crash matters only if a claim can follow it. */
#define room_for_two (newest + 2 <= VERSIONS)

inline land(w) {
  set(history[newest + 1], flight[w].state, flight[w].holder, (is_creation(w) -> newest + 1 : stored.uid),
      (flight[w].state == held && flight[w].acquired == 0 -> newest + 1 : flight[w].acquired),
      flight[w].awaited, flight[w].good_for);
  erase(flight[w]);
  next_version()
}

/* A replica */

#define can_swap (newest < VERSIONS && (me.view == newest || broken_write_ignores_version))
#define may_claim (running(r) && me.term == 0 && me.expiry == 0 && me.displaced == 0)

inline forget_writes() {
  for (i : 0 .. VERSIONS) { when(history[i].holder == r, history[i].awaited = 0; history[i].good_for = 0) }
  flight[creation_by(r)].awaited = 0;
  flight[creation_by(r)].good_for = 0
}

#define after history[v]
#define same_lease (seen.state != missing && after.state != missing && seen.uid == after.uid)
#define duration_of(record) (broken_waits_own_duration -> L(r) : L(record.holder))
#define token (broken_token_restarts_with_lease -> v - after.uid + 1 : v)

inline see_own_record() {
  stop_waiting(me);
  count = (broken_deadline_from_reply && after.good_for > 0 -> D(r) : after.good_for);
  if
  :: me.term > 0 -> me.term = larger(me.term, count)
  :: me.term == 0 && after.acquired == v && (count > 0 || broken_late_claim_starts_term) ->
     me.term = larger(count, 1);
     for (i : 0 .. REPLICAS - 1) { forbid(two_terms, i != r && replica[i].term > 0) }
     forbid(token_fell, (variant == 0 || broken_token_restarts_with_lease) && token <= highest_token);
     forbid(reached, reaches_term_after_witness && witnessed ||
                     reaches_term_after_deletion && highest_token > 0 && highest_token < after.uid);
     highest_token = token
  :: else
  fi
}

#define skips_wait (broken_deletion_frees_lease && after.state == missing || \
                    broken_new_lease_is_released && after.state == released)

inline see_foreign_record() {
  if
  :: me.started && seen.state == held && !same_lease && !skips_wait ->
     me.displaced_holder = (me.displaced == 0 -> seen.holder : NOBODY);
     me.displaced = larger(me.displaced, duration_of(seen))
  :: else
  fi;
  if
  :: after.state == held ->
     /* If the displaced holder is back on the record, the record's expiry covers it again. */
     when(after.holder == me.displaced_holder || broken_new_lease_ends_wait, stop_waiting(me));
     when(!(broken_renewal_does_not_delay && same_lease && seen.acquired == after.acquired && me.started),
          me.expiry = duration_of(after))
  :: else ->
     me.expiry = 0;
     when(me.term > 0, stop_waiting(me))  /* Its term was valid until now, so nobody else's is. */
  fi;
  me.term = 0
}

/* As in OwnWrites::recognise, a write is ours only if we have seen no change since we sent it, and it is on the Lease
 * that we sent it to. Otherwise a creation that lost its race could land after a deletion, and start a term beside the
 * displaced one. */
#define is_ours (after.state == held && after.holder == r && after.awaited && (same_lease || seen.state == missing))

inline see() {
  me.owns = me.started && (is_ours || after.state == held &&
                           (broken_overtaken_claim_is_ours && after.holder == r && after.awaited ||
                            broken_twins_record_is_ours && after.holder != r));
  if
  :: me.owns -> see_own_record()
  :: else -> see_foreign_record()
  fi;
  when(!broken_overtaken_claim_is_ours, forget_writes());
  me.started = 1;
  me.view = v;
  v = 0;
  tidy()
}

/* Replicas with the same timings are interchangeable, so they start in order. */
#define is_next_to_start (r == 0 || D(r) != D(r - 1) || replica[r - 1].started)

proctype elector(byte r) {
  byte v;
  do
  :: atomic {
       if
       :: !me.started && is_next_to_start -> v = newest
       :: running(r) && me.view < newest ->
          v = me.view + 1;
          do
          :: v < newest -> v++
          :: break
          od
       fi;
       d_step {
         if
         :: me.started && seen.state == missing && after.state == missing -> v = 0  /* No change. */
         :: else -> see()
         fi
       }
     }
  :: d_step { may_claim && seen.state == missing && newest < VERSIONS ->
       set(flight[creation_by(r)], held, r, 0, 0, 1, D(r)) }
  :: d_step { may_claim && seen.state != missing && can_swap -> set(flight[update_by(r)], held, r, 0, 0, 1, D(r)) }
  /* A renewal, also while the work of a term that has ended winds down. */
  :: d_step { me.owns && can_swap -> set(flight[update_by(r)], held, r, 0, seen.acquired, 1, D(r)) }
  :: d_step { me.term > 0 -> me.term = 0 }
  :: d_step { me.owns && (me.term == 0 || broken_release_before_term_ends) && can_swap && room_for_two ->
       set(flight[update_by(r)], released, NOBODY, 0, 0, 0, 0) }
  :: d_step { can_land(update_by(r)) -> land(update_by(r)) }
  :: d_step { can_land(creation_by(r)) -> land(creation_by(r)) }
  /* A crash. Its writes may still land. A replica that starts later stands for the restart. */
  :: d_step { running(r) && !crashed && room_for_two ->
       crashed = 1; me.dead = 1; me.owns = 0; me.view = 0; me.term = 0;
       flight[update_by(r)].awaited = 0; flight[update_by(r)].good_for = 0;
       stop_waiting(me); forget_writes(); tidy() }
  od
}

/* The witness, the operator and the clock */

#define is_proved_dead(r) (replica[r].dead || broken_witness_needs_no_death || \
                           broken_witness_goes_by_identity && crashed)

/* docs/guarantees.md excludes the deletion of a term that some replica never saw. For that purpose a term begins when
 * its claim is stored, since the reply that starts it may already be on its way. */
#define in_term (replica[stored.holder].term > 0 && !excluded_unseen_term_deleted)
#define about_to_lead (stored.acquired == newest && stored.good_for > 0 && !excluded_unseen_claim_deleted)
#define has_seen_term(r) ((r) == stored.holder || replica[r].dead || \
                          replica[r].started && history[replica[r].view].acquired == stored.acquired)
#define all_have_seen_term (has_seen_term(0) && has_seen_term(1) && has_seen_term(REPLICAS - 1))
#define may_delete (stored.state == released || \
                    stored.state == held && (all_have_seen_term || !in_term && !about_to_lead))

#if REPLICAS < 2 || REPLICAS > 3
#error "REPLICAS must be 2 or 3"
#endif

init {
  atomic {
    choose_variant();
    stored.state = missing;
    run elector(0);
    run elector(1);
    when(REPLICAS > 2, run elector(2))
  }
  do
  :: d_step { stored.state == held && is_proved_dead(stored.holder) && room_for_two ->
       set(flight[BY_WITNESS], released, NOBODY, 0, 0, 0, 0) }
  :: d_step { can_land(BY_WITNESS) -> witnessed = reaches_term_after_witness; land(BY_WITNESS) }
  :: d_step { room_for_two && may_delete ->
       set(history[newest + 1], missing, NOBODY, 0, 0, 0, 0); next_version() }
  :: d_step {
       for (i : 0 .. VERSIONS) { count_down(history[i].good_for) }
       for (i : 0 .. BY_WITNESS) { count_down(flight[i].good_for) }
       for (i : 0 .. REPLICAS - 1) {
         count_down(replica[i].term);
         count_down(replica[i].expiry);
         count_down(replica[i].displaced);
         when(replica[i].displaced == 0, replica[i].displaced_holder = NOBODY)
       }
       skip
     }
  od
}
