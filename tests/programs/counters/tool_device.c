#include "tool.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGES = 500, CAPACITY = 4096 };

static rocprofiler_context_id_t context, plain_context;
static rocprofiler_buffer_id_t buffer;
static rocprofiler_counter_config_id_t config;
static rocprofiler_device_counting_agent_cb_t kept_setter;
static rocprofiler_counter_record_t records[CAPACITY];
static size_t buffered_with_7;

static void choose(rocprofiler_context_id_t id, rocprofiler_agent_id_t agent,
                   rocprofiler_device_counting_agent_cb_t set_config, void *unused)
{
    refuses(set_config(id, (rocprofiler_counter_config_id_t){1}), PROFILE_NOT_FOUND);
    ok(set_config(id, config));
    kept_setter = set_config;
}

static void on_buffer(rocprofiler_context_id_t id, rocprofiler_buffer_id_t source,
                      rocprofiler_record_header_t **headers, size_t count, void *unused, uint64_t dropped)
{
    for (size_t i = 0; i < count; i++) {
        const rocprofiler_counter_record_t *record = headers[i]->payload;
        require(headers[i]->category == ROCPROFILER_BUFFER_CATEGORY_COUNTERS);
        require(headers[i]->kind == ROCPROFILER_COUNTER_RECORD_VALUE);
        require(record->agent_id.handle == cpu.handle && !record->dispatch_id);
        buffered_with_7 += record->user_data.value == 7;
    }
}

static void choose_none(rocprofiler_dispatch_counting_service_data_t dispatch,
                        rocprofiler_counter_config_id_t *chosen, rocprofiler_user_data_t *user_data,
                        void *unused)
{
}

static void set_up(void)
{
    ok(rocprofiler_create_context(&context));
    ok(rocprofiler_create_context(&plain_context));
    ok(rocprofiler_create_buffer(context, 1 << 16, 1 << 15, ROCPROFILER_BUFFER_POLICY_LOSSLESS, on_buffer,
                                 NULL, &buffer));
    refuses(rocprofiler_configure_device_counting_service(context, (rocprofiler_buffer_id_t){1}, cpu, choose,
                                                          NULL),
            BUFFER_NOT_FOUND);
    ok(rocprofiler_configure_device_counting_service(context, buffer, cpu, choose, NULL));
    refuses(rocprofiler_configure_device_counting_service(context, buffer, cpu, choose, NULL),
            INVALID_ARGUMENT);
    refuses(rocprofiler_configure_buffer_dispatch_counting_service(context, buffer, choose_none, NULL),
            AGENT_DISPATCH_CONFLICT);
}

static rocprofiler_status_t sample(rocprofiler_context_id_t id, rocprofiler_counter_flag_t flags,
                                   size_t *count)
{
    return rocprofiler_sample_device_counting_service(id, (rocprofiler_user_data_t){0}, flags, records,
                                                      count);
}

static void require_faults(double expected)
{
    size_t count = CAPACITY;
    ok(sample(context, ROCPROFILER_COUNTER_FLAG_NONE, &count));
    const double faults = total_of(records, count, "page_faults");
    require(faults >= expected && faults < expected + 3 * FAULT_SLACK);
    require(total_of(records, count, "twice") == 2 * faults);
}

static void *touch_pages(void *unused)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *fresh = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(fresh, PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        fresh[i * page] = 1;
    return NULL;
}

static void check_statuses(void)
{
    size_t count = 0;
    refuses(kept_setter(context, config), CONFIGURATION_LOCKED);
    refuses(sample((rocprofiler_context_id_t){0}, ROCPROFILER_COUNTER_FLAG_NONE, &count), CONTEXT_NOT_FOUND);
    refuses(sample(context, ROCPROFILER_COUNTER_FLAG_NONE, NULL), INVALID_ARGUMENT);
    refuses(sample(context, ROCPROFILER_COUNTER_FLAG_ASYNC, &count), INVALID_ARGUMENT);
    refuses(sample(context, ROCPROFILER_COUNTER_FLAG_NONE, &count), OUT_OF_RESOURCES);
    count = 1;
    refuses(sample(context, ROCPROFILER_COUNTER_FLAG_NONE, &count), OUT_OF_RESOURCES);
    require(count == (size_t)sysconf(_SC_NPROCESSORS_ONLN) + 1);
    refuses(sample(plain_context, ROCPROFILER_COUNTER_FLAG_NONE, &count), CONTEXT_NOT_STARTED);
    ok(rocprofiler_start_context(plain_context));
    refuses(sample(plain_context, ROCPROFILER_COUNTER_FLAG_NONE, &count), CONTEXT_INVALID);

    ok(rocprofiler_sample_device_counting_service(context, (rocprofiler_user_data_t){7},
                                                  ROCPROFILER_COUNTER_FLAG_ASYNC, NULL, NULL));
    ok(rocprofiler_flush_buffer(buffer));
    require(buffered_with_7 == count);
}

void check_device(void)
{
    rocprofiler_counter_id_t twice;
    tool_start(set_up);
    ok(derive("twice", "2 * reduce(page_faults, sum)", &twice));
    config = config_of((const char *[]){"page_faults", "twice", NULL});
    ok(rocprofiler_start_context(context));
    touch_pages(NULL);
    require_faults(PAGES);
    require_faults(PAGES);

    pthread_t thread;
    pthread_create(&thread, NULL, touch_pages, NULL);
    pthread_join(thread, NULL);
    require_faults(2 * PAGES);
    check_statuses();

    ok(rocprofiler_stop_context(context));
    touch_pages(NULL);
    ok(rocprofiler_start_context(context));
    require_faults(0);
}

/* With one counter to a pass. */
void check_device_limit(void)
{
    int active;
    tool_start(set_up);
    config = config_of((const char *[]){"page_faults", "task_clock", NULL});
    refuses(rocprofiler_start_context(context), EXCEEDS_HW_LIMIT);
    ok(rocprofiler_context_is_active(context, &active));
    require(!active);
}
