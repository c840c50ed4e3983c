// The same files, read by leasehold and by the real kubectl.

#include "catch.hpp"
#include "contest.hpp"
#include "sockets.hpp"
#include "support/strings.hpp"

namespace test {
namespace {

using namespace leasehold::detail;

std::string entry(const std::string& name, const std::string& tag) {
  return "clusters:\n- name: " + name + "\n  cluster:\n    server: https://" + tag +
         ".test\n    certificate-authority-data: Y2VydGlmaWNhdGU=\nusers:\n- name: " + name +
         "\n  user:\n    token: t-" + tag + "\ncontexts:\n- name: " + name + "\n  context:\n    cluster: " + name +
         "\n    user: " + name + "\n    namespace: n-" + tag + "\n";
}

std::string utf16(const std::string& ascii, bool little_endian) {
  std::string bytes = little_endian ? "\xff\xfe" : "\xfe\xff";
  for (const char letter : ascii) {
    bytes += little_endian ? std::string{letter, '\0'} : std::string{'\0', letter};
  }
  return bytes;
}

/// What kubectl would use, in the form of ours(). `config view` sends nothing.
std::string kubectls(const std::string& list, const std::string& context = "") {
  const auto finished = run({"kubectl", "config", "view", "--minify", "--raw", "-o", "json", "--context=" + context},
                            {"KUBECONFIG=" + list});
  if (finished.code != 0) {
    return "refused";
  }
  const Json view = parse_json(finished.out);
  const Json& cluster = view["clusters"][0]["cluster"];
  return text_of(cluster, "server") + " " + text_of(cluster, "certificate-authority-data") + " " +
         std::string{trim(text_of(view["users"][0]["user"], "token"))} + " " +
         text_of(view["contexts"][0]["context"], "namespace");
}

std::string ours(const std::string& list, const std::string& context = "") {
  const Variable variable{"KUBECONFIG", list};
  const Variable outside_a_pod{"KUBERNETES_SERVICE_HOST", std::nullopt};
  std::string read = "refused";
  error_from([&] {
    const auto config = leasehold::load_config({.context = context});
    read = config.server + " " + encode_base64(config.certificate_authority.text) + " " + config.token + " " +
           config.namespace_name;
  });
  return read;
}

TEST_CASE("files as people save them read as they do in kubectl", "[access]") {
  if (!have_program("kubectl")) {
    return;
  }
  const Scratch files;
  const auto clean = "apiVersion: v1\nkind: Config\ncurrent-context: a\n" + entry("a", "a");
  const auto expected = kubectls(files.write("config", clean));
  REQUIRE(expected == "https://a.test Y2VydGlmaWNhdGU= t-a n-a");
  const auto json = must_run({"kubectl", "config", "view", "--raw", "-o", "json", "--kubeconfig", files / "config"});
  const auto crlf = replaced(clean, "\n", "\r\n");

  for (const std::string& variant :
       Words{crlf,
             replaced(clean, "\n", "\r"),
             replaced(clean, "\n", "\r\r\n"),
             "\xef\xbb\xbf" + crlf,
             utf16(crlf, true),
             utf16(clean, false),
             json,
             "\xef\xbb\xbf" + replaced(json, "    ", "\t"),
             utf16(json, true),
             clean.substr(0, clean.size() - 1),
             "---\n" + clean + "---\n" + entry("a", "second"),
             entry("a", "overridden") + clean,
             replaced(clean, "apiVersion: v1\nkind: Config\n",
                      "# hand-made\npreferences: {}\nextensions: null\nunknown: 1\n"),
             replaced(clean, "users:\n", "users:\n- name: none\n  user:\n"),
             replaced(clean, "token: t-a", "token: |\n      t-a\n    tokenFile: null\n    as-groups: null"),
             replaced(clean, "Y2VydGlmaWNhdGU=", "|\n      Y2VydGlm\n      aWNhdGU="),
             "x: &t t-a\n" + replaced(clean, "token: t-a", "token: *t"),
             "x: &u {token: t-a}\n" + replaced(clean, "token: t-a", "token: above\n    <<: *u"),
             "x: &u {token: merged}\n" + replaced(clean, "token: t-a", "<<: *u\n    token: t-a"),
             "x: [&u {token: t-a}, &v {token: later}]\n" + replaced(clean, "token: t-a", "<<: [*u, *v]")}) {
    CAPTURE(variant);
    const auto file = files.write("variant", variant);
    CHECK(kubectls(file) == expected);
    CHECK(ours(file) == expected);
  }
  for (const std::string& variant :
       Words{replaced(clean, "t-a", "12345"), replaced(clean, "t-a", "no"), replaced(clean, "n-a", "\"n-a"),
             replaced(clean, "  user:\n", "\tuser:\n"), replaced(clean, "users:\n", "users:\n- name: a\n"),
             replaced(clean, "GU=", "GU"), replaced(clean, "kind: Config", "kind: Secret"),
             replaced(clean, "    server:", "    insecure-skip-tls-verify: 'true'\n    server:"), ""}) {
    CAPTURE(variant);
    const auto file = files.write("variant", variant);
    CHECK(kubectls(file) == "refused");
    CHECK(ours(file) == "refused");
  }
}

TEST_CASE("entries with no name lead to the cluster that kubectl talks to", "[access]") {
  if (!have_program("kubectl")) {
    return;
  }
  const Contest contest;
  contest.create_lease("{}");
  const auto named = read_file(contest.kubeconfig());
  const auto no_current = replaced(named, "current-context: c\n", "");
  const auto no_contexts = replaced(no_current.substr(0, no_current.find("contexts:")), "name: c, ", "");
  for (const auto& text : {no_current, replaced(no_current, "{name: c, context", "{context"), no_contexts}) {
    const Words arguments{"--kubeconfig", contest.files().write("config", text), "-n", contest.name()};
    INFO(text);
    // With no cluster kubectl tries KUBERNETES_MASTER, which keeps it from localhost:8080.
    const auto theirs = run(Words{"kubectl", "get", "lease", "x"} + arguments,
                            {"KUBERNETES_MASTER=http://127.0.0.1:" + std::to_string(free_port())});
    CHECK(run(Words{LEASEHOLD_COMMAND, "status", "--name=x"} + arguments).code == theirs.code);
    CHECK((theirs.code == 0) == (text != no_current));
  }
}

TEST_CASE("lists of files merge as they do in kubectl", "[access]") {
  if (!have_program("kubectl")) {
    return;
  }
  const Scratch files;
  const Words pool{
      files.write("a", "current-context: a\n" + entry("a", "first")),
      files.write("b", "current-context: b\n" + entry("b", "second")),
      files.write("a-again",
                  "current-context: ''\n" +
                      replaced(entry("a", "third"), "    certificate-authority-data: Y2VydGlmaWNhdGU=\n", "")),
      files.write(
          "across",
          "current-context: c\nusers: null\ncontexts: [{name: c, context: {cluster: a, user: a, namespace: n-c}}]"),
      files.write("empty", ""),
      files.write("malformed", "{"),
      files / "missing"};
  int usable = 0;
  for (const auto& first : pool) {
    for (const auto& second : pool) {
      for (const std::string context : {"", "a"}) {
        const auto list = std::string{first}.append("::").append(second);
        CAPTURE(list, context);
        const auto expected = kubectls(list, context);
        CHECK(ours(list, context) == expected);
        usable += expected == "refused" ? 0 : 1;
      }
    }
  }
  CHECK(usable > 30);
}

}  // namespace
}  // namespace test
