#include "trace/pack.h"

#include "base/output.h"
#include "trace/log_file.h"

#include <signal.h>
#include <unistd.h>

struct packer {
    ZSTD_CCtx *zstd;
    void (*progress)(void *context, double share);
    void *context;
};

/* Some file systems have no locks, and replacing a log under its writer would lose the rest of it. */
static bool may_still_be_written(const struct log_file *file)
{
    if (file->in_use)
        return true;
    if (file->header.packed || file->header.ending != LOG_UNENDED)
        return false;
    char host[sizeof file->header.host] = "";
    gethostname(host, sizeof host - 1);
    return strcmp(host, file->header.host) != 0 || kill((pid_t)file->header.pid, 0) == 0;
}

static int pack_chunks(struct packer *packer, struct log_file *file, struct output *out, struct error *error)
{
    enum { LEVEL = 1 }; /* times are noise, so higher levels gain little */
    while (log_file_next(file, ANY_CONTENT)) {
        const size_t size = ZSTD_compressCCtx(packer->zstd, file->packed, sizeof file->packed, file->records,
                                              file->used, LEVEL);
        if (ZSTD_isError(size))
            return error_set(error, "cannot compress the trace: %s", ZSTD_getErrorName(size));
        struct chunk_head head = {CHUNK_MAGIC, file->content, (uint32_t)file->used, (uint32_t)size,
                                  format_checksum(file->packed, size)};
        head.head_checksum = chunk_head_checksum(&head);
        output_write(out, &head, sizeof head);
        output_write(out, file->packed, size);
        if (packer->progress)
            packer->progress(packer->context, (double)file->position / (double)file->size);
    }
    return 0;
}

static int pack_file(struct packer *packer, struct log_file *file, const char *path, struct error *error)
{
    struct output *out = output_create(path, error);
    if (!out)
        return -1;
    struct log_header header = file->header;
    header.packed = true;
    header.checksum = log_header_checksum(&header);
    output_write(out, &header, sizeof header);

    const int status = pack_chunks(packer, file, out, error);
    if (status < 0 || log_file_missing(file)) { /* damage is kept, so that it is reported */
        output_abandon(out);
        return status;
    }
    return output_close(out, error);
}

static int pack_log(const char *path, void *packer, struct error *error)
{
    struct log_file *file = log_file_open(path, NULL, error);
    if (!file)
        return 0; /* the reader reports it */
    const int status =
        file->header.packed || may_still_be_written(file) ? 0 : pack_file(packer, file, path, error);
    log_file_close(file);
    return status;
}

int trace_pack(const char *folder, void (*progress)(void *context, double share), void *context,
               struct error *error)
{
    struct packer packer = {ZSTD_createCCtx(), progress, context};
    const int status =
        packer.zstd ? logs_visit(folder, pack_log, &packer, error) : error_set(error, "out of memory");
    ZSTD_freeCCtx(packer.zstd);
    return status;
}

static int note_use(const char *path, void *in_use, struct error *error)
{
    struct log_file *file = log_file_open(path, NULL, error);
    if (file) {
        *(bool *)in_use |= file->in_use;
        log_file_close(file);
    }
    return 0;
}

bool trace_is_in_use(const char *folder)
{
    bool in_use = false;
    struct error ignored;
    logs_visit(folder, note_use, &in_use, &ignored);
    return in_use;
}
