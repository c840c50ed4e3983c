"""Sends invoices while it leads."""

import leasehold


def send_invoices(fencing_token: int) -> None:
    print("sending invoices, token", fencing_token, flush=True)


def main() -> None:
    with leasehold.Elector("billing") as elector:
        for term in elector.terms():  # The Lease is not released during the body.
            while term.may_start(1.0):  # For work that takes at most a second.
                send_invoices(fencing_token=term.token)
                term.idle_for(5)


if __name__ == "__main__":
    main()
