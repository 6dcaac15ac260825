/* Attributes for declarations. */
#pragma once

#define ROCPD_PUBLIC_API __attribute__((visibility("default")))
#define ROCPD_API ROCPD_PUBLIC_API

#ifndef ROCPD_EXPERIMENTAL_WARNINGS
#define ROCPD_EXPERIMENTAL_WARNINGS 0
#endif
