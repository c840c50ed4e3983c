"""Tests with no server and no sleep. Usage: pytest"""

import leasehold
from leasehold.testing import Sandbox


def test_a_term_starts_stops_and_is_lost() -> None:
    sandbox = Sandbox()
    with leasehold.Elector("billing", store=sandbox) as elector:
        first = elector.term
        assert first and first.may_start(1.0)

        with first.keep():  # As work in flight does.
            elector.step_down()
            sandbox.advance()
            assert first.stopping and first.valid

        sandbox.advance(10)  # With no rival, it leads again.
        second = elector.term
        assert second and second.token > first.token

        sandbox.expire("billing")
        assert not second.valid
