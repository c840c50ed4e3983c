#include "recipes/witness/witness_machine.hpp"

#include "story.hpp"

namespace test::witnessing {
namespace {

/// A witness that knows instance 77 of "dead" to have died, at 15/10/2 s.
class WitnessStory : public ActionLog<core::Action> {
 public:
  WitnessStory() { append(0s, machine_.tick({})); }

  template <class Request>
  WitnessStory& answers(const core::Record& lease) {
    append(0s, machine_.on_reply({}, last<Request>().id, core::Snapshot{lease}));
    return *this;
  }

  WitnessStory& waits(Time time) {
    while (machine_.wake_at() <= core::Instant{time}) {
      const auto due = machine_.wake_at();
      append(due.time_since_epoch(), machine_.tick({due}));
    }
    return *this;
  }

 private:
  core::detail::WitnessMachine machine_{{.identity = "dead"}, 77};
};

TEST_CASE("a witness releases the Lease of the dead instance, as that would have", "[rule-25]") {
  WitnessStory witness;
  const auto release = witness.answers<core::Read>(marked(held_by("dead", 5), 77)).last<core::Write>();
  CHECK((release.record.version == 5 && release.record.spec.holder.empty() && !release.record.mark));
  witness.answers<core::Write>(stored(release, 6));
  CHECK((witness.count<core::EndTerm>() == 1 && witness.count<core::Finish>() == 1));
}

TEST_CASE("a witness leaves a twin alone, and looks for a late write for one lease duration", "[rule-25]") {
  WitnessStory witness;
  witness.answers<core::Read>(marked(held_by("dead", 5), 78)).waits(1min);
  CHECK(witness.count<core::Write>() == 0);
  CHECK(witness.count<core::Read>() > 1);
  CHECK(witness.times<core::Finish>() == Times{15s});
}

}  // namespace
}  // namespace test::witnessing
