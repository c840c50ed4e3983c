# nomad acl policy apply -namespace default -job billing billing policy.hcl
# nomad job run billing.nomad.hcl
#
# Variables belong to a region, so this job has a leader in each region that it runs in. For one leader across them,
# give every task the same NOMAD_REGION.
job "billing" {
  group "billing" {
    count = 3

    network {
      port "leasehold" {}
    }

    service {
      name     = "billing"
      port     = "leasehold"
      provider = "nomad"

      check {
        type     = "http"
        path     = "/healthz"
        interval = "20s"
        timeout  = "15s" # A busy client answers late, which is no reason to restart a leader.

        check_restart {
          limit = 6
          grace = "5m" # The check begins while the task is still being set up.
        }
      }
    }

    # Releases the Lease as soon as the leader's processes have died. Remove it, and --witness-dir below, if the
    # leader's work can outlive its task.
    task "witness" {
      driver = "exec"

      lifecycle {
        hook    = "prestart"
        sidecar = true
      }

      identity {
        file = true
      }

      config {
        command = "/usr/local/bin/leasehold"
        args    = ["witness", "--backend=nomad", "--witness-dir=${NOMAD_ALLOC_DIR}/data/witness"]
      }

      resources {
        memory = 32
      }
    }

    task "billing" {
      driver = "exec"

      # Writes the workload's token to secrets/nomad_token, where leasehold finds it beside the Task API's socket.
      identity {
        file = true
      }

      # --grace-period (15s) for the command, and the renew deadline (10s) for the release.
      kill_signal  = "SIGTERM"
      kill_timeout = "30s"

      config {
        command = "/usr/local/bin/leasehold"
        args = [
          "run", "--backend=nomad", "--name=billing", "--id=${NOMAD_ALLOC_ID}", "--listen=:${NOMAD_PORT_leasehold}",
          "--witness-dir=${NOMAD_ALLOC_DIR}/data/witness",
          "--", "sleep", "infinity", # Your program goes after the two dashes.
        ]
      }
    }
  }
}
