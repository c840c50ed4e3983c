#include "targets.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "http/proxy_choice.hpp"
#include "http/reply_parser.hpp"
#include "http/url.hpp"
#include "lease_text.hpp"
#include "recipes/deputies/datagram.hpp"
#include "recipes/deputies/offers.hpp"
#include "recipes/deputies/peer_address.hpp"
#include "stores/kubernetes/config/exec_protocol.hpp"
#include "stores/nomad/variable_codec.hpp"
#include "support/rfc3339.hpp"
#include "support/strings.hpp"

#include <stdexcept>
#include <string>

namespace test {
namespace {

using namespace leasehold::detail;
using leasehold::Error;

void ensure(bool holds, const char* property) {
  if (!holds) {
    throw std::logic_error{property};
  }
}

/// A refusal is the only exception that a parser may throw, and it must be fit for a log.
template <class Parse>
auto unless_refused(const Parse& parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Error& error) {
    ensure(is_free_of_controls(error.what()), "a diagnostic holds no control character");
    return std::nullopt;
  }
}

bool check_duration(std::string_view input) {
  const auto duration = leasehold::parse_duration(input);
  ensure(!duration || leasehold::parse_duration(leasehold::format_duration(*duration)) == duration,
         "a duration survives a round trip");
  return duration.has_value();
}

bool check_time(std::string_view input) {
  const auto time = parse_time(input);
  ensure(!time || parse_time(format_time(*time)) == time, "a time survives a round trip");
  return time.has_value();
}

bool check_lease(std::string_view input) {
  unless_refused([&] { return decode_list(input, lease_x); });
  const auto record = unless_refused([&] { return lease_from(input); });
  if (record) {
    const auto text = encode_lease(*record, "x");
    const auto again = lease_from(text);
    ensure(again.spec == record->spec && again.mark == record->mark && again.successor == record->successor &&
               again.step_down == record->step_down && again.uid == record->uid && again.version == record->version &&
               encode_lease(again, "x") == text,
           "a Lease survives a round trip");
  }
  return record.has_value();
}

bool check_variable(std::string_view input) {
  const auto record = unless_refused([&] { return decode_variable(parse_json(input), "x"); });
  if (record) {
    Json written = parse_json(encode_variable(*record));
    written.update({{"Path", "x"}, {"CreateIndex", 1U}, {"ModifyIndex", 2U}});
    const auto again = decode_variable(written, "x");
    ensure(again.spec == record->spec && again.mark == record->mark && again.successor == record->successor,
           "a Variable survives a round trip");
  }
  return record.has_value();
}

struct Stream {
  std::vector<std::string> lines;
  bool failed = false;
};

Stream read_stream(std::string_view input, std::size_t piece_size) {
  Stream stream;
  http::ReplyParser parser{true};
  for (std::size_t at = 0; at < input.size() && !stream.failed && !parser.is_done(); at += piece_size) {
    stream.failed = parser.feed(input.substr(at, piece_size)).has_value();
    while (auto line = parser.take_line()) {
      stream.lines.push_back(std::move(*line));
    }
  }
  parser.end_of_input();
  return stream;
}

bool check_watch_stream(std::string_view input) {
  const auto whole = read_stream(input, input.size());
  for (const std::size_t piece_size : {1U, 7U}) {
    const auto cut = read_stream(input, piece_size);
    ensure(whole.failed || cut.failed || whole.lines == cut.lines, "the lines do not depend on where reads end");
  }
  bool accepted = false;
  for (const auto& line : whole.lines) {
    leasehold::detail::ObjectParser objects;
    accepted = unless_refused([&] { return decode_watch_event(line, lease_x, objects); }).has_value() || accepted;
  }
  return accepted;
}

bool check_url(std::string_view input) {
  const auto url = unless_refused([&] { return http::parse_url(input, "it"); });
  if (url) {
    const auto sent = url->host_and_port() + url->path;
    ensure(is_free_of_controls(sent) && sent.find_first_of(" ?#") == std::string::npos, "a URL is safe in a request");
    const auto again = unless_refused([&] { return http::parse_url("https://" + sent, "it"); });
    ensure(sent.size() > 4000 ||
               (again && again->host == url->host && again->port == url->port && again->path == url->path),
           "a URL survives a round trip");
  }
  return url.has_value();
}

bool check_no_proxy(std::string_view input) {
  bool matched = false;
  for (const char* host : {"api.example.com", "10.1.2.3", "fd00::1"}) {
    const http::Url server{.host = host, .port = 6443};
    const bool exempt = http::is_exempt_from_proxy(server, input);
    ensure(http::is_exempt_from_proxy(server, std::string{input} + "," + host), "nonsense hides no later entry");
    ensure(exempt == http::is_exempt_from_proxy(server, " ," + lower_case(input)), "case and blanks do not matter");
    matched = matched || exempt;
  }
  return matched;
}

bool check_plugin_output(std::string_view input) {
  const auto decoded =
      unless_refused([&] { return decode_exec_credential(input, leasehold::ExecPlugin::ApiVersion::v1); });
  if (decoded) {
    const Credential& credential = decoded->credential;
    ensure(is_free_of_controls(credential.authorization), "a token is safe in a header");
    ensure(!credential.authorization.empty() || !credential.certificate.empty(), "a credential is not empty");
  }
  return decoded.has_value();
}

bool check_base64(std::string_view input) {
  ensure(decode_base64(encode_base64(input)) == input, "bytes survive a round trip");
  return decode_base64(input).has_value();
}

std::string_view sample_datagram() {
  static const std::string bytes = seal_datagram(
      Datagram{{.holder = 1, .deputy = 2, .number = 3, .lease_duration = std::chrono::seconds{15}}, 4}, PairKey{});
  return bytes;
}

bool check_datagram(std::string_view input) {
  const auto datagram = peek_at_datagram(input);
  ensure(
      !datagram || seal_datagram(*datagram, PairKey{}).starts_with(input.substr(0, datagram_bytes - PairKey{}.size())),
      "a datagram survives a round trip");
  ensure(!is_sealed_with(input, PairKey{}) || input == sample_datagram(), "no other datagram passes for sealed");
  return datagram.has_value();
}

bool check_offers(std::string_view input) {
  namespace rules = leasehold::core::detail;
  leasehold::core::Record lease{.notes = {{rules::offers_note, std::string{input}}}};
  const auto offers = rules::offers_in(lease);
  set_offers(lease, offers);
  ensure(rules::offers_in(lease).size() == offers.size(), "offers survive a round trip");
  for (const auto& offer : offers) {
    const auto address = parse_peer_address(offer.contact.address);
    ensure(!address || parse_peer_address(to_string(*address)), "an address can be read again");
  }
  return !offers.empty();
}

}  // namespace

const std::vector<FuzzTarget>& fuzz_targets() {
  static const std::vector<FuzzTarget> targets{
      {"duration", check_duration, {"1h2m3.5s", "-500ms", "2562047h47m16.854775807s"}},
      {"time", check_time, {"2026-12-25T07:55:50.198597Z", "9999-12-31T23:59:59+01:30"}},
      {"lease",
       check_lease,
       {R"({"kind":"Lease","metadata":{"name":"x","uid":"u","resourceVersion":"198","labels":{"a":"b"},"annotations":)"
        R"({"leasehold/holder":"{\"instance\":\"1f\",\"leaseDurationSeconds\":15,\"acquireTime\":)"
        R"(\"2026-12-25T07:55:50.198597Z\",\"rideOut\":{\"leaseDurationMilliseconds\":2000,\"key\":\"AAAA\",)"
        R"(\"deputies\":[{\"instance\":\"2e\"}]}}"}},"spec":{"holderIdentity":"a","leaseDurationSeconds":15,"acquireTime":)"
        R"(null,"renewTime":"2026-12-25T07:55:50.198679Z","leaseTransitions":0,"strategy":"s","preferredHolder":"b"}})",
        R"({"kind":"LeaseList","metadata":{"resourceVersion":"9"},"items":[{"metadata":{"name":"x","uid":"u",)"
        R"("resourceVersion":"8"}}]})"}},
      {"variable",
       check_variable,
       {R"({"Path":"x","CreateIndex":5,"ModifyIndex":9,"Items":{"a":"b","leasehold/format":"1","leasehold/spec":)"
        R"("{\"holderIdentity\":\"a\",\"leaseDurationSeconds\":15}","leasehold/successor":"{\"identity\":\"b\"}"}})"}},
      {"watch-stream",
       check_watch_stream,
       {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n8\r\n{\"type\":\r\nc\r\n\"BOOKMARK\"}\n\r\n0\r\n\r\n",
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 200 OK\r\nRetry-After: "
        "1\r\n\r\n{\"type\":\"DELETED\",\"object\":{\"kind\":"
        "\"Lease\",\"metadata\":{\"name\":\"x\",\"uid\":\"u\",\"resourceVersion\":\"8\"}}}\n{\"type\":\"ERROR\"}\n"}},
      {"url", check_url, {"https://user:p%40ss@example.com:6443/k8s/c-1/?x#y", "socks5://[fd00::1]:1080", "h:80"}},
      {"no-proxy", check_no_proxy, {"10.0.0.0/8, .Example.com:6443", "[fd00::1]:6443,fd00::/16,*.com,*"}},
      {"plugin-output",
       check_plugin_output,
       {R"({"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"abc",)"
        R"("clientKeyData":"","expirationTimestamp":"2030-01-01T00:00:00+02:00"}})"}},
      {"datagram", check_datagram, {sample_datagram()}},
      {"offers", check_offers, {"1f\t2e\t0\t10.0.0.7:7946\tAAAA\tpod-a\n20\t2e\t3\t[fd00::7]:1\tAAAA\tpod b\tmore"}},
      {"base64", check_base64, {"bGVh\r\nc2Vob2xk", "YQ=="}},
  };
  return targets;
}

}  // namespace test
