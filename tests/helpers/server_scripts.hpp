#pragma once

#include "fake_server.hpp"

#include <chrono>
#include <string>
#include <thread>

namespace test {

inline const std::string secret = "s3cret-token";

inline FakeServer::Script answering(const std::string& bytes) {
  return [bytes](Peer& peer, const std::string&) {
    peer.write(bytes);
    return false;
  };
}

/// Sends `opening`, then `piece` again and again until the client hangs up.
inline FakeServer::Script endlessly(const std::string& opening, const std::string& piece) {
  return [=](Peer& peer, const std::string&) {
    for (bool open = peer.write(opening); open; open = peer.write(piece)) {
      std::this_thread::sleep_for(std::chrono::milliseconds{piece.size() < 100 ? 1 : 0});
    }
    return false;
  };
}

inline FakeServer::Script accepting_only(const std::string& token) {
  return [token](Peer& peer, const std::string& request) {
    const bool known = request.find("Bearer " + token + "\r\n") != std::string::npos;
    return peer.write(known ? http_response(200, lease_json) : http_response(401, ""));
  };
}

}  // namespace test
