#include "stores/kubernetes/config/yaml_tree.hpp"

#include <leasehold/core/error.hpp>

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <sstream>
#include <string_view>
#include <utility>

namespace leasehold::detail {
namespace {

constexpr const char* too_deep = "is nested hundreds of levels deep. Check that it is a kubeconfig.";

/// yaml-cpp reads all that is in brackets ahead, at 400 bytes an item, before anybody can count or refuse it.
void refuse_if_too_dense(std::string_view text) {
  // Generous, since those in strings and comments count too.
  constexpr int most_unclosed = 1000;
  constexpr std::size_t most_marks = 200'000;
  int unclosed = 0;
  std::size_t marks = 0;
  char previous = 0;
  for (const char letter : text) {
    unclosed += letter == '[' || letter == '{' ? 1 : 0;
    unclosed -= (letter == ']' || letter == '}') && unclosed > 0 ? 1 : 0;
    const bool ends_dash =
        std::exchange(previous, letter) == '-' && (letter == ' ' || letter == '\n' || letter == '\t');
    marks += ends_dash || std::string_view{",:?[]{}\"'&*!"}.find(letter) != std::string_view::npos ? 1U : 0U;
    if (unclosed > most_unclosed) {
      throw Error{Errc::invalid_config, too_deep};
    }
    if (marks > most_marks) {
      throw Error{Errc::invalid_config,
                  "is over the limit of 200000 colons, commas, dashes, quotes and brackets. Check that it is a "
                  "kubeconfig, or keep just one context with `kubectl config view --minify --raw`."};
    }
  }
}

class TreeBuilder final : public YAML::EventHandler {
 public:
  using Kind = YamlNode::Kind;

  std::deque<YamlNode> take() {
    nodes_.resize(std::max<std::size_t>(nodes_.size(), 1));
    return std::move(nodes_);
  }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override { add({}, anchor); }
  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override { attach(*anchors_.at(anchor)); }

  void OnScalar(const YAML::Mark& /*mark*/, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    add({tag == "?" ? Kind::plain : Kind::text, value}, anchor);
  }

  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back(&add({Kind::list}, anchor));
  }

  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back(&add({Kind::mapping}, anchor));
  }

  void OnSequenceEnd() override { open_.pop_back(); }
  void OnMapEnd() override { open_.pop_back(); }

 private:
  YamlNode& add(YamlNode node, YAML::anchor_t anchor) {
    YamlNode& added = nodes_.emplace_back(std::move(node));
    anchors_[anchor] = &added;
    attach(added);
    return added;
  }

  void attach(const YamlNode& node) {
    if (!open_.empty()) {
      open_.back()->children.push_back(&node);
    }
  }

  std::deque<YamlNode> nodes_;
  std::vector<YamlNode*> open_;
  std::map<YAML::anchor_t, const YamlNode*> anchors_;
};

}  // namespace

std::deque<YamlNode> parse_yaml(const std::string& text) {
  refuse_if_too_dense(text);
  try {
    // The end marker makes an error of a quote that is left open.
    std::istringstream input{text + "\n...\n"};
    TreeBuilder builder;
    YAML::Parser{input}.HandleNextDocument(builder);
    return builder.take();
  } catch (const YAML::DeepRecursion&) {
    throw Error{Errc::invalid_config, too_deep};
  } catch (const YAML::Exception& error) {
    throw Error{Errc::invalid_config, "is not valid YAML at line " + std::to_string(error.mark.line + 1) + " (" +
                                          error.msg.substr(0, error.msg.find(':')) +
                                          "). Check its quotes, and indent with spaces."};
  }
}

}  // namespace leasehold::detail
