#pragma once

// All that a Heartbeat on Kubernetes needs.

#include <leasehold/heartbeat.hpp>
#include <leasehold/kubernetes/client.hpp>
