#include "sidecar/client_socket.hpp"

#include <leasehold/clock.hpp>

#include "support/logging.hpp"

#include <sys/socket.h>

#include <utility>

namespace leasehold::cli {
namespace {

/// On one connection. Later ones are ignored in silence.
constexpr std::size_t most_bad_lines_reported = 8;
/// After a refusal or a failure, so that a flood of connections costs the election's thread little.
constexpr std::chrono::milliseconds pause_in_accepting{5};

std::chrono::nanoseconds boottime() { return Clock::system()->elapsed().time_since_epoch(); }

}  // namespace

void check_sidecar(const std::string& path, bool has_witness_directory) {
  SocketFile::check_path(path);
  if (has_witness_directory) {
    throw Error{Errc::invalid_options,
                "--witness-dir cannot be used with --socket, since the client's work outlives a sidecar that dies. "
                "Leave it out. To replace a client that dies at once, use --release-on-close."};
  }
}

bool is_token(const Json& given, std::uint64_t token) {
  return given.is_number_unsigned() ? given.get<std::uint64_t>() == token : given == std::to_string(token);
}

std::chrono::nanoseconds deadline_of(const Term& term) {
  // The clock first, so that a pause between the two can only make it early.
  const auto now = boottime();
  return now + term.remaining();
}

ClientSocket::ClientSocket(boost::asio::io_context& io, const std::string& path, Logger logger, std::string requests,
                           Handlers handlers)
    : io_{io},
      logger_{std::move(logger)},
      requests_{std::move(requests)},
      handlers_{std::move(handlers)},
      file_{path},
      listener_{io, file_.release_descriptor()} {}

void ClientSocket::await_client() {
  if (!listener_.is_open()) {
    return;
  }
  listener_.async_wait(boost::asio::posix::descriptor_base::wait_read, [this](const boost::system::error_code&) {
    if (detail::Descriptor socket{::accept4(listener_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      admit(std::move(socket));
    }
    accept_pause_.expires_after(pause_in_accepting);
    accept_pause_.async_wait([this](const boost::system::error_code&) { await_client(); });
  });
}

void ClientSocket::close() {
  listener_.close();
  deadline_wait_.cancel();
  client_.reset();
}

void ClientSocket::admit(detail::Descriptor socket) {
  if (client_) {
    client_->finish_if_hung_up();
  }
  if (client_) {
    const auto line = to_line({{"event", "refused"},
                               {"detail",
                                "another client is connected, and this socket serves one at a time. Connect once it "
                                "has closed, or give each client a leasehold of its own."}});
    ::send(socket.get(), line.data(), line.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    return;
  }
  const auto on_closed = [this] {
    client_.reset();
    handlers_.on_closed();
  };
  client_ = std::make_shared<ClientConnection>(
      io_, socket.release(), ClientConnection::Handlers{std::bind_front(&ClientSocket::on_line, this), on_closed});
  client_->await_input();
  bad_lines_ = 0;
  handlers_.on_connected();
}

void ClientSocket::on_line(std::string_view line) {
  if (line.size() > ClientConnection::longest_line) {
    report_bad_line("is longer than " + std::to_string(ClientConnection::longest_line) + " bytes");
  } else if (Json message = Json::parse(line, nullptr, false); message.is_object()) {
    handlers_.on_message(message);
  } else {
    report_bad_line("is not a JSON object");
  }
}

// Hanging up would not stop the client's work, so the connection and the guards all stay.
void ClientSocket::report_bad_line(const std::string& fault) {
  if (bad_lines_++ < most_bad_lines_reported) {
    const auto sentence = "a line from the client " + fault + ", and is ignored. Send " + requests_;
    send({{"event", "error"}, {"detail", sentence}});
    detail::log(logger_, bad_lines_ == 1 ? LogLevel::warning : LogLevel::debug, sentence);
  }
}

void ClientSocket::send(const Json& line) {
  if (client_) {
    client_->send(to_line(line));
  }
}

void ClientSocket::send_deadline(Json line, const Term& term) {
  const auto deadline = deadline_of(term);
  last_deadline_ = std::max(last_deadline_, deadline);
  line["until_boottime_ns"] = deadline.count();
  line["now_boottime_ns"] = boottime().count();
  send(line);
}

void ClientSocket::await_last_deadline(std::function<void()> handler) {
  const auto left = last_deadline_ - boottime();
  if (left > std::chrono::nanoseconds::zero()) {
    detail::log(logger_, LogLevel::warning,
                "the client closed its socket without saying \"drained\". Its work may still run, so the Lease is not "
                "released for " +
                    rounded(left) + ". If its work always dies with it, use --release-on-close.");
  }
  // This timer stands still while the machine is suspended, which can only make it late.
  deadline_wait_.expires_after(left);
  deadline_wait_.async_wait([handler = std::move(handler)](const boost::system::error_code& cancelled) {
    if (!cancelled) {
      handler();
    }
  });
}

}  // namespace leasehold::cli
