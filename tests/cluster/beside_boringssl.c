/* Leads over TLS in a process whose own TLS library, BoringSSL, has the same function names as OpenSSL. */

#include <leasehold/leasehold.h>

#include <stdio.h>

/* Declared here, so that it is plain that no header of OpenSSL's is involved. */
const char* OpenSSL_version(int which); /* NOLINT(readability-identifier-naming) */
const void* TLS_method(void);           /* NOLINT(readability-identifier-naming) */
void* SSL_CTX_new(const void* method);  /* NOLINT(readability-identifier-naming) */
void SSL_CTX_free(void* context);       /* NOLINT(readability-identifier-naming) */

int main(void) {
  void* own = SSL_CTX_new(TLS_method());
  leasehold_store* store = NULL;
  leasehold_recipe* elector = NULL;
  leasehold_error* error = leasehold_store_open("kubernetes", NULL, &store);
  error = error != NULL ? error : leasehold_open_elector(store, "x", NULL, &elector);
  leasehold_term* term = NULL;
  for (leasehold_event* event; error == NULL && term == NULL; leasehold_event_free(event)) {
    error = leasehold_next_event(elector, 30, &event);
    if (event == NULL) {
      break;
    }
    term = event->term;
  }
  printf("%s beside %s%s\n", leasehold_term_valid(term) ? "leading" : "not leading", OpenSSL_version(0),
         leasehold_error_message(error));
  leasehold_term_free(term);
  leasehold_close(elector);
  leasehold_store_close(store);
  SSL_CTX_free(own);
}
