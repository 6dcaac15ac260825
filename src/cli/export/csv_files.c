#include "cli/export/csv_files.h"

#include <ctype.h>
#include <stdio.h>

#define TIMING_COLUMNS "Correlation_Id Start_Timestamp End_Timestamp"
#define API_COLUMNS "Domain Function Process_Id Thread_Id " TIMING_COLUMNS

void csv_files_start(struct csv_files *files, struct export_job *job, struct error *error)
{
    *files = (struct csv_files){
        .job = job,
        .error = error,
        .count = CSV_MARKERS + 1,
        .all = {
            [CSV_KERNELS] = {"kernel", "KERNEL_DISPATCH",
                             "Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id "
                             "Kernel_Name " TIMING_COLUMNS " LDS_Block_Size Scratch_Size VGPR_Count "
                             "Accum_VGPR_Count SGPR_Count Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z "
                             "Grid_Size_X Grid_Size_Y Grid_Size_Z"},
            [CSV_COPIES] = {"memory_copy", "MEMORY_COPY",
                            "Kind Direction Stream_Id Source_Agent_Id Destination_Agent_Id " TIMING_COLUMNS},
            [CSV_ALLOCATIONS] = {"memory_allocation", "MEMORY_ALLOCATION",
                                 "Kind Operation Agent_Id Allocation_Size Address " TIMING_COLUMNS},
            [CSV_MARKERS] = {"marker_api", "MARKER_API", API_COLUMNS},
        }};
}

static size_t find_runtime(struct csv_files *files, const char *runtime, size_t length)
{
    struct csv_file file = {.columns = API_COLUMNS};
    snprintf(file.domain, sizeof file.domain, "%.*s_API", (int)length, runtime);
    for (size_t i = 0; file.domain[i]; i++)
        file.stem[i] = (char)tolower(file.domain[i]);
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(files->all[i].stem, file.stem) == 0)
            return i;
    /* The last place is kept for all the runtimes that find no other. */
    if (files->count >= CSV_MOST_FILES - 1 && strcmp(file.domain, "UNKNOWN_API") != 0)
        return find_runtime(files, "UNKNOWN", strlen("UNKNOWN"));
    files->all[files->count] = file;
    return files->count++;
}

size_t csv_files_find_api(struct csv_files *files, const char *domain)
{
    enum { LONGEST_RUNTIME = 24 };
    const size_t length = strspn(domain, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789");
    if (!length || length > LONGEST_RUNTIME)
        return find_runtime(files, "UNKNOWN", strlen("UNKNOWN"));
    return find_runtime(files, domain, length);
}

struct csv_writer *csv_files_begin_row(struct csv_files *files, size_t index)
{
    struct csv_file *file = &files->all[index];
    if (unlikely(!file->csv.out && !files->failed)) {
        char suffix[sizeof file->stem + sizeof "_trace.csv"];
        snprintf(suffix, sizeof suffix, "%s_trace.csv", file->stem);
        file->csv.out = export_create_file(files->job, suffix, files->error);
        files->failed = !file->csv.out;
        if (file->csv.out)
            csv_put_header(&file->csv, file->columns);
    }
    return files->failed ? NULL : &file->csv;
}

int csv_files_close(struct csv_files *files, bool keep)
{
    for (size_t i = 0; i < files->count; i++) {
        struct output *out = files->all[i].csv.out;
        if (out && keep)
            keep = output_close(out, files->error) == 0;
        else
            output_abandon(out);
        files->all[i].csv.out = NULL;
    }
    return keep ? 0 : -1;
}
