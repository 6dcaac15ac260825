/* The names and arguments of HSA's and HIP's calls, for the SDK's queries. */
#pragma once

#include "backends/call_lists.h"

DECLARE_CALLS(HSA_CORE_API);
DECLARE_CALLS(HSA_AMD_EXT_API);
DECLARE_CALLS(HSA_IMAGE_EXT_API);
DECLARE_CALLS(HSA_FINALIZE_EXT_API);
DECLARE_CALLS(HIP_RUNTIME_API);
DECLARE_CALLS(HIP_COMPILER_API);
