#pragma once

/// Marks the API. All else is hidden in a shared build.
#define LEASEHOLD_API [[gnu::visibility("default")]]
