/* What the models share.
 *
 * A model runs as one of its variants. Variant 0 follows the rules, and no assertion may fail. In every other variant
 * one must fail. check.sh finds them by their definitions, whose names start with one of these words:
 *
 *   broken_    one rule is broken, so a guarantee must fail
 *   excluded_  the rules hold, but a case that docs/guarantees.md excludes may happen, so a guarantee must fail
 *   reaches_   nothing is broken. The search must reach a state that shows the model to be doing its job
 *
 * To see how variant 1 of the election fails, run this in an empty folder:
 *
 *   spin -DVARIANT=1 -a PATH/election.pml && cc -DSAFETY -o pan pan.c && ./pan -E -m300000
 *   spin -DVARIANT=1 -k election.pml.trail -p -g PATH/election.pml
 *
 * Time passes in whole ticks, at one rate for all. No step ever has to be taken before the next tick, which is how a
 * process pauses and a message is late. A message that is never delivered is lost.
 *
 * Spin does not let a d_step end with a loop, so some loops are followed by `skip`.
 */

byte variant;

/* Without -DVARIANT, the environment chooses, so that one compilation serves every variant. */
inline choose_variant() {
#ifdef VARIANT
  variant = VARIANT
#else
  c_code { now.variant = getenv("VARIANT") ? atoi(getenv("VARIANT")) : 0; }
#endif
}

/* The verifier prints the name of the one that came true. A variant checks tokens only if it breaks a rule for them, so
 * that the others have to show two valid terms. */
bit two_terms, token_fell, reached;
#define forbid(outcome, condition) outcome = (condition); assert(!outcome)

#define larger(a, b) ((a) > (b) -> (a) : (b))
#define smaller(a, b) ((a) < (b) -> (a) : (b))
#define count_down(ticks) ticks = (ticks > 0 -> ticks - 1 : 0)
#define count_up(ticks, most) ticks = (ticks < (most) -> ticks + 1 : ticks)
#define when(condition, steps) if :: (condition) -> steps :: else fi
