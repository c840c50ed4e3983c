/* The hand-over of one shard: rules 27, 29 and 30 of docs/shards-protocol.md.
 * See common.pml for how to read and run it.
 *
 * Checks that the shard never has two valid terms at once, and that each term's token is above all earlier ones.
 *
 * Placement is left open: any member may give the shard to any session that has started, whenever the rules let it.
 * What one member has learned about a session, all may use at once, which favours a second owner.
 */
#include "common.pml"

#ifndef MEMBERS
#define MEMBERS 2
#endif
#ifndef SESSIONS
#define SESSIONS 3 /* Session s belongs to member s % MEMBERS. */
#endif
#ifndef MORTAL
#define MORTAL 1   /* So many sessions, from the first, can end. The others are always renewed in time. */
#endif
#ifndef VERSIONS
#define VERSIONS 3 /* How often the table is written. */
#endif
#ifndef D
#define D 2
#endif
#define L D        /* Clocks of one rate need no margin. */

#define broken_term_outlives_session     (variant == 1)  /* rule 27 */
#define broken_session_from_reply        (variant == 2)  /* rules 2 and 27 */
#define broken_new_session_inherits      (variant == 3)  /* rule 29 */
#define broken_table_ignores_version     (variant == 4)  /* rule 28 */
#define broken_starts_despite_gift       (variant == 5)  /* rule 29 */
#define broken_token_used_again          (variant == 6)  /* rule 29 */
#define broken_gift_before_drain         (variant == 7)  /* rule 30 */
#define broken_release_before_drain      (variant == 8)  /* rule 30 */
#define broken_closes_early              (variant == 9)  /* rule 30 */
#define broken_over_without_closing      (variant == 10) /* rule 30 */
#define broken_missing_is_over_at_once   (variant == 11) /* rule 30 */
#define broken_read_before_joining       (variant == 12) /* rule 30 */
#define broken_unlisted_is_missing       (variant == 13) /* rule 30 */
#define reaches_term_after_gift          (variant == 14)
#define reaches_term_after_closing       (variant == 15)
#define reaches_term_after_missing_lease (variant == 16)
#define is_reaching (reaches_term_after_gift || reaches_term_after_closing || reaches_term_after_missing_lease)

#if MEMBERS < 2 || MEMBERS > 3 || SESSIONS < MEMBERS || SESSIONS > MEMBERS + MORTAL || MORTAL > SESSIONS
#error "MEMBERS must be 2 or 3, each needs a session, and only a mortal session can be followed by another"
#endif

#define NOBODY 255
#define member_of(s) ((s) % MEMBERS)

mtype = { unborn, held, released, deleted, none, sent, landed };

typedef Session {
  mtype lease = unborn;
  byte term;              /* Ticks until it ends, or 0. */
  mtype renewal = none;   /* How far its latest renewal has come. */
  byte good_for;          /* What is left of D since that was sent. */
  /* What the other members know. */
  byte unchanged;         /* Ticks since they saw the spec change. */
  bit outdated;           /* It has changed again since. */
  bit found_missing;
  byte missing_for;       /* Ticks since a read found no Lease. */
  bit over
}
Session session[SESSIONS];

/* The table's history, so that a member can learn of any version later than the last that it saw, however old. */
byte owner[VERSIONS + 1] = NOBODY;
byte newest;

typedef Member {
  byte present = NOBODY;  /* Its session. */
  byte view;              /* The newest version of the table that it has seen. */
  bit working;            /* It has a term on the shard, which is valid while its session's is. */
  byte last_token;
  bit giving;             /* It has sent a write on that version which gives the shard away. */
  /* A write on its way. One on an outdated version can never land, and is dropped. Of those that a member sends on
   * one version at most one lands, so one place is enough. */
  bit writing;
  byte new_owner
}
Member member[MEMBERS];

byte highest_token;
mtype taken_from;         /* For the reaches_ variants: the Lease of the session that last lost the shard. */

hidden byte i;

/* Sessions */

#define it session[s]
#define its_member member[member_of(s)]

inline end_session(s) {
  it.term = 0;
  it.good_for = 0;
  when(it.renewal == landed, it.renewal = none);
  when(its_member.present == s && !broken_term_outlives_session, its_member.working = 0)
}

/* Takes the Lease out of use. No renewal can land after that, but the reply to one may still be on its way. */
inline end_lease(how) {
  it.lease = how;
  it.over = it.over || how == released;
  it.unchanged = 0;
  it.outdated = 0;
  when(it.renewal == sent, it.renewal = none; it.good_for = 0)
}

#define mortal (s < MORTAL)
#define may_begin (s < MEMBERS || its_member.present == s - MEMBERS && session[its_member.present].term == 0)
#define has_expired (it.lease == held && it.unchanged >= (broken_closes_early -> L - 1 : L))
#define looks_missing (it.lease == deleted || it.lease == unborn && broken_read_before_joining || \
                       it.lease == held && broken_unlisted_is_missing)

proctype session_and_lease(byte s) {
  /* It claims its Lease and joins the table. election.pml has claims that are late. */
  do
  :: d_step { it.lease == unborn && may_begin ->
       it.lease = held; it.term = D; its_member.present = s; its_member.working = 0 }
  :: d_step { mortal && it.term > 0 && it.lease == held && it.renewal != landed -> it.renewal = sent; it.good_for = D }
  :: d_step { it.renewal == sent -> it.renewal = landed; it.outdated = 1; when(it.term == 0, it.renewal = none) }
  :: d_step { it.renewal == landed ->
       it.term = (broken_session_from_reply -> D : larger(it.term, it.good_for)); it.renewal = none; it.good_for = 0 }
  /* It stops, crashes or hears that its Lease is gone. Then its member or a witness may release the Lease. */
  :: d_step { mortal && it.term > 0 -> end_session(s) }
  :: d_step { mortal && it.lease == held && (it.term == 0 || broken_release_before_drain) -> end_lease(released) }
  /* An operator deletes the Lease. */
  :: d_step { mortal && it.lease == held -> end_lease(deleted) }

  /* The others watch it, and close it by a compare-and-swap, which fails if their view is outdated. */
  :: d_step { it.outdated -> it.outdated = 0; it.unchanged = 0 }
  :: d_step { has_expired && !it.outdated -> end_lease(released) }
  :: d_step { has_expired && broken_over_without_closing -> it.over = 1 }
  :: d_step { mortal && looks_missing && !it.over -> it.found_missing = 1 }
  :: d_step { it.found_missing && (it.missing_for >= L || broken_missing_is_over_at_once) ->
       it.over = 1; it.found_missing = 0; it.missing_for = 0 }
  od
}

/* Members */

#define me member[m]
#define in_session (me.present != NOBODY && session[me.present].term > 0)
#define owner_seen owner[me.view]
#define is_mine (owner_seen == me.present || broken_new_session_inherits && owner_seen != NOBODY && \
                                             member_of(owner_seen) == m)
#define is_free (owner_seen == NOBODY || session[owner_seen].over)
#define can_swap (me.present != NOBODY && newest < VERSIONS && (me.view == newest || broken_table_ignores_version))

/* Versions that nobody can see any more would only tell equal states apart. */
#define oldest_view smaller(member[0].view, smaller(member[1].view, member[MEMBERS - 1].view))
inline drop_old_history() {
  for (i : 0 .. VERSIONS) { when(i < oldest_view, owner[i] = NOBODY) }
  skip
}

/* Sets `choice` to a session that has started, or to nobody. */
inline choose_owner() {
  select(choice : 0 .. SESSIONS);
  when(choice == SESSIONS || session[choice].lease == unborn, choice = NOBODY)
}

inline send(to) { me.writing = 1; me.new_owner = to; choice = 0 }

proctype shard_member(byte m) {
  byte choice;
  do
  :: atomic { me.view < newest ->
       choice = me.view + 1;
       do
       :: choice < newest -> choice++
       :: break
       od;
       /* The term is left running even if this table gives the shard to another, which the rules must prevent. */
       d_step { me.view = choice; me.giving = 0; choice = 0; drop_old_history() } }

  :: d_step { in_session && is_mine && !me.working && (!me.giving || broken_starts_despite_gift) &&
              (me.view > me.last_token || broken_token_used_again) ->
       for (i : 0 .. MEMBERS - 1) { forbid(two_terms, member[i].working) }
       forbid(token_fell, (variant == 0 || broken_token_used_again) && me.view <= highest_token);
       forbid(reached, highest_token > 0 && me.last_token == 0 &&
                       (reaches_term_after_gift && taken_from == held ||
                        reaches_term_after_closing && taken_from == released ||
                        reaches_term_after_missing_lease && taken_from == deleted));
       me.working = 1; me.last_token = me.view; highest_token = me.view }
  /* The shard drains, or its work fails. */
  :: d_step { me.working -> me.working = 0 }

  /* The member gives the shard away. It may change its mind while that write is on its way. */
  :: atomic { can_swap && is_mine && (!me.working || broken_gift_before_drain) ->
       choose_owner();
       d_step { me.giving = 1; send(choice) } }
  /* It hands out a shard that has no owner, or whose owner is over. */
  :: atomic { can_swap && is_free ->
       choose_owner();
       d_step { send(choice) } }
  /* Any other write: for another shard, a join, or a newer token. */
  :: d_step { can_swap -> send(owner_seen) }

  :: d_step { me.writing && newest < VERSIONS ->
       when(is_reaching && owner[newest] != NOBODY && owner[newest] != me.new_owner,
            taken_from = session[owner[newest]].lease);
       newest++;
       owner[newest] = me.new_owner;
       for (i : 0 .. MEMBERS - 1) {
         when(i == m || !broken_table_ignores_version, member[i].writing = 0; member[i].new_owner = 0)
       }
       skip }
  od
}

init {
  byte s;
  atomic {
    choose_variant();
    run shard_member(0);
    run shard_member(1);
    when(MEMBERS > 2, run shard_member(2));
    for (s : 0 .. SESSIONS - 1) { run session_and_lease(s) }
    s = 0
  }
  do
  :: d_step {
       for (s : 0 .. MORTAL - 1) {
         count_down(it.good_for);
         when(it.lease == held, count_up(it.unchanged, L));
         when(it.found_missing, count_up(it.missing_for, L));
         when(it.term == 1, end_session(s));
         count_down(it.term)
       }
       s = 0
     }
  od
}
