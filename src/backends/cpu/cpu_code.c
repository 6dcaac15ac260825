#include "backends/cpu/cpu_code.h"

#include "backends/events.h"

#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

static int note_file(struct dl_phdr_info *info, size_t size, void *data)
{
    struct cpu_code *code = data;
    array_for_each(file, &code->files) {
        if (file->bias == info->dlpi_addr && !strcmp(file->path, info->dlpi_name)) {
            file->is_present = true;
            return 0;
        }
    }
    struct loaded_file found = {info->dlpi_addr, UINTPTR_MAX, 0, strdup(info->dlpi_name), .is_present = true};
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        if (segment->p_type == PT_LOAD) {
            found.start = MIN(found.start, found.bias + segment->p_vaddr);
            found.end = MAX(found.end, found.bias + segment->p_vaddr + segment->p_memsz);
        }
    }
    struct loaded_file *file = found.path ? array_push(&code->files) : NULL;
    if (file)
        *file = found;
    else
        free(found.path);
    return 0;
}

/* A file that has gone stays for one more round, for the samples taken before it went. */
void cpu_code_refresh(struct cpu_code *code)
{
    size_t kept = 0;
    array_for_each(file, &code->files) {
        if (file->is_present) {
            file->is_present = false;
            code->files.items[kept++] = *file;
            continue;
        }
        if (file->id)
            code_object_unloaded(file->id);
        free(file->path);
    }
    code->files.count = kept;
    dl_iterate_phdr(note_file, code);
}

static uint64_t announce(const struct cpu_code *code, const struct loaded_file *file)
{
    char path[PATH_MAX], uri[PATH_MAX + sizeof "file://"];
    const bool is_found = realpath(*file->path ? file->path : "/proc/self/exe", path);
    snprintf(uri, sizeof uri, "file://%s", is_found ? path : file->path);
    return code_object_loaded(&(rocprofiler_callback_tracing_code_object_load_data_t){
        .agent_id = code->agent,
        .uri = uri,
        .load_base = file->start,
        .load_size = file->end - file->start,
        .load_delta = (int64_t)file->bias,
        .storage_type = ROCPROFILER_CODE_OBJECT_STORAGE_TYPE_FILE,
        .storage_file = -1,
    });
}

rocprofiler_pc_t cpu_code_locate(struct cpu_code *code, uintptr_t address)
{
    for (size_t i = code->files.count; i--;) {
        struct loaded_file *file = &code->files.items[i];
        if (address < file->start || address >= file->end)
            continue;
        if (!file->id)
            file->id = announce(code, file);
        return (rocprofiler_pc_t){file->id, address - file->bias};
    }
    return (rocprofiler_pc_t){ROCPROFILER_CODE_OBJECT_ID_NONE, address};
}
