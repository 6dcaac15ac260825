/* Attributes for declarations. */
#pragma once

#define ROCTX_PUBLIC_API __attribute__((visibility("default")))
#define ROCTX_API ROCTX_PUBLIC_API
