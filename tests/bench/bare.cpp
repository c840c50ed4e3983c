#include "bare.hpp"

#include "support/strings.hpp"

#include <stdexcept>

namespace bench {
namespace {

std::string version_in(const std::string& text) {
  constexpr std::string_view key = R"("resourceVersion":")";
  const auto at = text.rfind(key);
  if (at == std::string::npos) {
    throw std::runtime_error{"a bare request failed: " + text};
  }
  return text.substr(at + key.size(), text.find('"', at + key.size()) - at - key.size());
}

std::string program_in(const char* variable) {
  auto program = leasehold::detail::environment(variable);
  if (program.empty()) {
    throw std::runtime_error{std::string{variable} + " is not set. Use ./dev bench."};
  }
  return program;
}

}  // namespace

std::string last_release() { return program_in("LEASEHOLD_0_2_0"); }

std::string static_command() { return program_in("LEASEHOLD_STATIC_COMMAND"); }

BareClient::BareClient(std::string collection, std::string token)
    : collection_{std::move(collection)},
      token_{std::move(token)},
      peer_{test::Peer::dial(test::ControlPlane::shared().port())} {
  peer_->connect_tls();
}

std::string BareClient::put(const std::string& name, const std::string& version, const std::string& holder) {
  send_put(name, version, holder);
  return await_version();
}

void BareClient::send_put(const std::string& name, const std::string& version, const std::string& holder) {
  const auto time = "2030-01-01T00:00:00." + std::to_string(100'000 + ++writes_) + "Z";
  const std::string mark =
      R"("leasehold/holder":"{\"acquireTime\":\"2030-01-01T00:00:00.000000Z\",\"coordinated\":false,)"
      R"(\"instance\":\"0123456789abcdef\",\"leaseDurationSeconds\":15,\"priority\":0}")";
  const auto body =
      R"({"metadata":{"name":")" + name + R"(","resourceVersion":")" + version +
      R"(","labels":{"app":"x"},"annotations":{)" + (holder.empty() ? "" : mark) + R"(}},"spec":{"holderIdentity":")" +
      holder +
      R"(","leaseDurationSeconds":3600,"leaseTransitions":1,"acquireTime":"2030-01-01T00:00:00.000000Z","renewTime":")" +
      time + "\"}}";
  peer_->write("PUT " + collection_ + "/" + name +
               " HTTP/1.1\r\nHost: h\r\nUser-Agent: bare\r\nAuthorization: Bearer " + token_ +
               "\r\nContent-Type: application/json\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" +
               body);
}

std::string BareClient::await_version() { return version_in(peer_->read_request()); }

void BareClient::watch(const std::string& name, const std::string& version) {
  peer_->write("GET " + collection_ + "?watch=1&fieldSelector=metadata.name%3D" + name + "&resourceVersion=" + version +
               " HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer " + token_ + "\r\n\r\n");
}

std::string BareClient::await_release() {
  std::string text;
  while (text.find(R"("holderIdentity":"")") == std::string::npos) {
    const auto more = peer_->read_some();
    if (more.empty()) {
      throw std::runtime_error{"the bare watch has ended"};
    }
    text += more;
  }
  return version_in(text);
}

std::vector<Clock::time_point> moments_of(const test::Process& process, const std::string& event) {
  std::vector<Clock::time_point> moments;
  for (const test::Json& each : test::events_in(process.out())) {
    if (each["event"] == event) {
      moments.emplace_back(std::chrono::nanoseconds{each["monotonic_ns"].get<std::int64_t>()});
    }
  }
  return moments;
}

}  // namespace bench
