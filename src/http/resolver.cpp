#include "http/resolver.hpp"

#include <leasehold/core/text.hpp>

#include "http/url.hpp"
#include "support/descriptor.hpp"

#include <netdb.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <utility>

namespace leasehold::detail::http {
namespace {

/// A lookup cannot be cancelled, so each that hangs costs a thread.
constexpr int most_lookups = 4;
constexpr std::size_t most_addresses = 16;
/// How long to wait for DNS when an earlier answer is at hand.
constexpr std::chrono::milliseconds patience{100};

}  // namespace

/// What the lookups' threads share, and may outlive the resolver with.
struct Resolver::Shared {
  void look_up() {
    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* list = nullptr;
    errno = 0;
    const int status = ::getaddrinfo(host.c_str(), nullptr, &hints, &list);
    // With no descriptor for its files, glibc says that the name is unknown. Only errno tells better.
    const auto cure = cure_for(errno, "Check its spelling, and this machine's DNS.");
    Addresses found;
    if (status == 0) {
      for (const addrinfo* entry = list; entry != nullptr && found.size() < most_addresses; entry = entry->ai_next) {
        std::array<char, NI_MAXHOST> text{};
        if (::getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) ==
            0) {
          found.emplace_back(text.data());
        }
      }
      ::freeaddrinfo(list);
    }
    const std::scoped_lock lock{mutex};
    error = "(" + std::string{status == 0 ? "no address" : ::gai_strerror(status)} + "). " + cure;
    if (!found.empty()) {
      addresses = std::move(found);
    }
  }

  std::string host;
  std::mutex mutex;
  Addresses addresses;
  std::string error;
  std::atomic<int> lookups = 0;
  /// Of the newest lookup. Only the executor touches it.
  std::chrono::steady_clock::time_point began;
};

class Resolver::Lookup {
 public:
  Lookup(Executor executor, std::shared_ptr<Shared> shared, Handler handler)
      : executor_{std::move(executor)}, shared_{std::move(shared)}, handler_{std::move(handler)} {}

  void start() {
    if (parse_ip(shared_->host) || shared_->host.starts_with('/')) {
      timer_ = after(executor_, {}, [this] { std::exchange(handler_, nullptr)(Addresses{shared_->host}); });
      return;
    }
    std::unique_lock lock{shared_->mutex};
    const bool has_answer = !shared_->addresses.empty();
    const auto now = std::chrono::steady_clock::now();
    // A burst of dials shares one lookup.
    const bool may_look =
        shared_->lookups == 0 || (shared_->lookups < most_lookups && now - shared_->began >= patience);
    lock.unlock();
    if (may_look) {
      shared_->began = now;
      ++shared_->lookups;
      const auto slot = std::make_shared<Operation>([shared = shared_] { --shared->lookups; });
      thread_ = in_background(executor_, [shared = shared_, slot] { shared->look_up(); }, [this] { finish(); });
    }
    if (has_answer) {
      timer_ = after(executor_, may_look ? patience : std::chrono::milliseconds{0}, [this] { finish(); });
    } else if (!may_look) {
      timer_ = after(executor_, patience / 10, [this] { start(); });
    }
  }

 private:
  void finish() {
    thread_ = {};
    timer_ = {};
    std::unique_lock lock{shared_->mutex};
    std::variant<Addresses, core::Failure> result = shared_->addresses;
    if (shared_->addresses.empty()) {
      result =
          core::Failure{Errc::unreachable, "the name " + quote(shared_->host) + " was not resolved " + shared_->error};
    }
    lock.unlock();
    std::exchange(handler_, nullptr)(std::move(result));
  }

  Executor executor_;
  std::shared_ptr<Shared> shared_;
  Handler handler_;
  Operation thread_;
  Operation timer_;
};

Resolver::Resolver(Executor executor, std::string host)
    : executor_{std::move(executor)}, shared_{std::make_shared<Shared>()} {
  shared_->host = std::move(host);
}

Operation Resolver::resolve(Handler handler) { return start_job<Lookup>(executor_, shared_, std::move(handler)); }

}  // namespace leasehold::detail::http
