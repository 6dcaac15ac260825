/* Agents: the machine's CPUs and GPUs.
 *
 * The fields are named for AMD's hardware. On NVIDIA's a compute unit is a multiprocessor, a SIMD is a
 * warp scheduler, a wave is a warp, and LDS is shared memory. A field that a device lacks, or does not
 * report, is 0. */
#pragma once

#include <rocprofiler-sdk/foreign/hsakmt.h>
#include <rocprofiler-sdk/fwd.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum rocprofiler_agent_version_t {
    ROCPROFILER_AGENT_INFO_VERSION_NONE,
    ROCPROFILER_AGENT_INFO_VERSION_0,
    ROCPROFILER_AGENT_INFO_VERSION_LAST,
} rocprofiler_agent_version_t;

typedef struct rocprofiler_agent_cache_t {
    uint64_t processor_id_low; /* the first processor that it serves */
    uint64_t size;             /* KiB */
    uint32_t level;
    uint32_t cache_line_size; /* bytes */
    uint32_t cache_lines_per_tag;
    uint32_t association;
    uint32_t latency; /* nanoseconds */
    HsaCacheType type;
} rocprofiler_agent_cache_t;

/* A connection between two agents, such as PCI Express or XGMI. */
typedef struct rocprofiler_agent_io_link_t {
    HSA_IOLINKTYPE type;
    uint32_t version_major;
    uint32_t version_minor;
    uint32_t node_from; /* a node_id */
    uint32_t node_to;
    uint32_t weight;      /* like a NUMA distance: lower is nearer */
    uint32_t min_latency; /* nanoseconds */
    uint32_t max_latency;
    uint32_t min_bandwidth; /* MB/s */
    uint32_t max_bandwidth;
    uint32_t recommended_transfer_size; /* bytes */
    HSA_LINKPROPERTY flags;
} rocprofiler_agent_io_link_t;

typedef struct rocprofiler_agent_mem_bank_t {
    HSA_HEAPTYPE heap_type;
    HSA_MEMORYPROPERTY flags;
    uint32_t width;       /* of the bus, in bits */
    uint32_t mem_clk_max; /* MHz */
    uint64_t size_in_bytes;
} rocprofiler_agent_mem_bank_t;

/* Which runtimes see the agent, going by ROCR_VISIBLE_DEVICES and its kin as they stood when agents were
 * first listed. For a GPU that is not AMD's, every bit says whether its own runtime sees it. */
typedef struct rocprofiler_agent_runtime_visiblity_t {
    uint32_t hsa : 1;
    uint32_t hip : 1;
    uint32_t rccl : 1;
    uint32_t rocdecode : 1;
    uint32_t reserved : 28;
} rocprofiler_agent_runtime_visiblity_t;

typedef struct rocprofiler_agent_v0_t {
    uint64_t size;
    rocprofiler_agent_id_t id;
    rocprofiler_agent_type_t type;
    uint32_t cpu_cores_count; /* hardware threads; 0 for a GPU */
    uint32_t simd_count;
    uint32_t mem_banks_count;
    uint32_t caches_count;
    uint32_t io_links_count;
    uint32_t cpu_core_id_base;
    uint32_t simd_id_base;
    uint32_t max_waves_per_simd;
    uint32_t lds_size_in_kb; /* of one compute unit */
    uint32_t gds_size_in_kb;
    uint32_t num_gws;          /* global wave synchronisation barriers */
    uint32_t wave_front_size;  /* work-items in a wave */
    uint32_t num_xcc;          /* compute dies */
    uint32_t cu_count;         /* compute units */
    uint32_t array_count;      /* shader arrays */
    uint32_t num_shader_banks; /* shader engines */
    uint32_t simd_arrays_per_engine;
    uint32_t cu_per_simd_array;
    uint32_t simd_per_cu;
    uint32_t max_slots_scratch_cu;
    uint32_t gfx_target_version; /* 90010 for gfx90a; AMD only */
    uint16_t vendor_id;          /* PCI's, as is device_id */
    uint16_t device_id;
    uint32_t location_id;      /* PCI bus << 8 | device << 3 | function */
    uint32_t domain;           /* PCI domain */
    uint32_t drm_render_minor; /* the N of /dev/dri/renderDN */
    uint32_t num_sdma_engines; /* copy engines */
    uint32_t num_sdma_xgmi_engines;
    uint32_t num_sdma_queues_per_engine;
    uint32_t num_cp_queues;           /* hardware compute queues */
    uint32_t max_engine_clk_ccompute; /* the CPU's top clock, in MHz */
    uint32_t max_engine_clk_fcompute; /* the GPU's */
    HSA_ENGINE_VERSION sdma_fw_version;
    HSA_ENGINE_ID fw_version;
    HSA_CAPABILITY capability;
    uint32_t cu_per_engine;
    uint32_t max_waves_per_cu;
    uint32_t family_id;
    uint32_t workgroup_max_size; /* in work-items, as are the other limits */
    uint32_t grid_max_size;
    uint64_t local_mem_size; /* bytes; where it is 0, see mem_banks */
    uint64_t hive_id;        /* shared by GPUs that XGMI joins */
    uint64_t gpu_id;         /* the AMD driver's id for it */
    rocprofiler_dim3_t workgroup_max_dim;
    rocprofiler_dim3_t grid_max_dim;
    const rocprofiler_agent_mem_bank_t *mem_banks;
    const rocprofiler_agent_cache_t *caches;
    const rocprofiler_agent_io_link_t *io_links;
    const char *name; /* the chip, such as gfx942 or GH100 */
    const char *vendor_name;
    const char *product_name;     /* the name that it is sold under */
    const char *model_name;       /* such as aldebaran or sm_90 */
    uint32_t node_id;             /* has gaps where a container hides devices */
    int32_t logical_node_id;      /* its position among the agents */
    int32_t logical_node_type_id; /* its position among those of its type */
    rocprofiler_agent_runtime_visiblity_t runtime_visibility;
    rocprofiler_uuid_t uuid;
} rocprofiler_agent_v0_t;

typedef rocprofiler_agent_v0_t rocprofiler_agent_t;

/* Each of `agents` points to a rocprofiler_agent_v0_t that lasts for the life of the process. The array
 * lasts only for the call. */
typedef rocprofiler_status_t (*rocprofiler_query_available_agents_cb_t)(rocprofiler_agent_version_t version,
                                                                        const void **agents,
                                                                        size_t num_agents, void *user_data);

/* Calls `callback` once with every agent, hidden ones included, and returns what it returns. It may be
 * called at any time. `agent_size` is sizeof(rocprofiler_agent_v0_t). */
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_available_agents(
    rocprofiler_agent_version_t version, rocprofiler_query_available_agents_cb_t callback, size_t agent_size,
    void *user_data);

#ifdef __cplusplus
}
#endif
