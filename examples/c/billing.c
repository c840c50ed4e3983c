/* Sends invoices while it leads, from a loop around poll(). Usage: billing [DIRECTORY] */

#define _POSIX_C_SOURCE 200809L

#include <leasehold/leasehold.h>

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>

static void check(leasehold_error* error) {
  if (error != NULL) {
    (void)fprintf(stderr, "%s\n", leasehold_error_message(error));
    exit(1);
  }
}

static void send_invoices(uint64_t token) { (void)fprintf(stderr, "sending invoices, token %" PRIu64 "\n", token); }

static int descriptor_for_signals(void) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  return signalfd(-1, &signals, SFD_CLOEXEC);
}

int main(int argc, char** argv) {
  const char* on_files[] = {"directory", argv[argc - 1], NULL};
  leasehold_store* store;
  check(argc > 1 ? leasehold_store_open("file", on_files, &store) : leasehold_store_open("kubernetes", NULL, &store));

  const char* options[] = {"lease_duration", "15s", "hung_after", "1m", NULL};
  leasehold_recipe* elector;
  check(leasehold_open_elector(store, "billing", options, &elector));

  struct pollfd sources[] = {{leasehold_fd(elector), POLLIN, 0}, {descriptor_for_signals(), POLLIN, 0}};
  leasehold_term* term = NULL;
  for (int finished = 0; !finished;) {
    poll(sources, 2, term != NULL ? 1000 : -1);
    if (sources[1].revents != 0) {
      sources[1].fd = -1;
      check(leasehold_stop(elector));
    }

    leasehold_event* event;
    check(leasehold_next_event(elector, 0, &event));
    switch (event != NULL ? event->type : 0) {
      case LEASEHOLD_STARTED: term = event->term; break;
      case LEASEHOLD_STOPPING:
        leasehold_term_free(term); /* No work is in flight, so the Lease may be released. */
        term = NULL;
        break;
      case LEASEHOLD_FINISHED: finished = 1; break;
      default: break;
    }
    leasehold_event_free(event);

    if (!leasehold_term_stopping(term) && leasehold_term_remaining(term) > 1.0) {
      send_invoices(leasehold_term_token(term));
    }
  }
  leasehold_close(elector);
  leasehold_store_close(store);
}
