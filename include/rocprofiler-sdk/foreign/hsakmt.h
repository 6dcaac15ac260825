/* The types of AMD's kernel driver library that an agent mentions: the real ones where ROCm is on the
 * include path, and otherwise ones of the same names and layouts. */
#pragma once

#if __has_include(<hsakmt/hsakmttypes.h>)
#include <hsakmt/hsakmttypes.h>
#elif __has_include(<hsakmttypes.h>) /* where older releases keep it */
#include <hsakmttypes.h>
#elif !defined(_HSAKMTTYPES_H_)

#include <stdint.h>

typedef union {
    uint32_t Value;
    struct {
        uint32_t Data : 1, Instruction : 1, CPU : 1, HSACU : 1, Reserved : 28;
    } ui32;
} HsaCacheType;

typedef enum _HSA_IOLINKTYPE {
    HSA_IOLINKTYPE_UNDEFINED,
    HSA_IOLINKTYPE_HYPERTRANSPORT,
    HSA_IOLINKTYPE_PCIEXPRESS,
    HSA_IOLINKTYPE_AMBA,
    HSA_IOLINKTYPE_MIPI,
    HSA_IOLINK_TYPE_QPI_1_1,
    HSA_IOLINK_TYPE_RAPID_IO = 8,
    HSA_IOLINK_TYPE_INFINIBAND,
    HSA_IOLINK_TYPE_XGMI = 11,
    HSA_IOLINK_TYPE_XGOP,
    HSA_IOLINK_TYPE_GZ,
    HSA_IOLINK_TYPE_ETHERNET_RDMA,
    HSA_IOLINK_TYPE_RDMA_OTHER,
    HSA_IOLINK_TYPE_OTHER,
} HSA_IOLINKTYPE;

typedef union {
    uint32_t LinkProperty;
    struct {
        uint32_t Override : 1, NonCoherent : 1, NoAtomics32bit : 1, NoAtomics64bit : 1;
        uint32_t NoPeerToPeerDMA : 1, Reserved : 27;
    } ui32;
} HSA_LINKPROPERTY;

typedef enum _HSA_HEAPTYPE {
    HSA_HEAPTYPE_SYSTEM,
    HSA_HEAPTYPE_FRAME_BUFFER_PUBLIC,  /* device memory that the host can address */
    HSA_HEAPTYPE_FRAME_BUFFER_PRIVATE, /* device memory that it cannot */
    HSA_HEAPTYPE_GPU_GDS,
    HSA_HEAPTYPE_GPU_LDS,
    HSA_HEAPTYPE_GPU_SCRATCH,
    HSA_HEAPTYPE_DEVICE_SVM,
    HSA_HEAPTYPE_MMIO_REMAP,
} HSA_HEAPTYPE;

typedef union {
    uint32_t MemoryProperty;
    struct {
        uint32_t HotPluggable : 1, NonVolatile : 1, Reserved : 30;
    } ui32;
} HSA_MEMORYPROPERTY;

typedef union {
    uint32_t Value;
    struct {
        uint32_t uCodeSDMA : 10, uCodeRes : 10, Reserved : 12;
    };
} HSA_ENGINE_VERSION;

typedef union {
    uint32_t Value;
    struct {
        uint32_t uCode : 10, Major : 6, Minor : 8, Stepping : 8;
    } ui32;
} HSA_ENGINE_ID;

typedef union {
    uint32_t Value;
    struct {
        uint32_t HotPluggable : 1, HSAMMUPresent : 1, SharedWithGraphics : 1, QueueSizePowerOfTwo : 1;
        uint32_t QueueSize32bit : 1, QueueIdleEvent : 1, VALimit : 1, WatchPointsSupported : 1;
        uint32_t WatchPointsTotalBits : 4, DoorbellType : 2, AQLQueueDoubleMap : 1, DebugTrapSupported : 1;
        uint32_t WaveLaunchTrapOverrideSupported : 1, WaveLaunchModeSupported : 1;
        uint32_t PreciseMemoryOperationsSupported : 1, DEPRECATED_SRAM_EDCSupport : 1, Mem_EDCSupport : 1;
        uint32_t RASEventNotify : 1, ASICRevision : 4, SRAM_EDCSupport : 1, SVMAPISupported : 1;
        uint32_t CoherentHostAccess : 1, DebugSupportedFirmware : 1, Reserved : 2;
    } ui32;
} HSA_CAPABILITY;

#endif
