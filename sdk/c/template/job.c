// Counts words, directly on the bindings that wit-bindgen generates from job.wit. An export must
// free its arguments; the bindings free its result.

#include "job.h"

#include <stdlib.h>
#include <string.h>

#include "words.h"

enum { BATCH_SIZE = 64 * 1024, COUNT_SIZE = 8 };

// The pairs that have not been emitted yet.
static uint8_t *data;
static size_t size, capacity, item_count;
static uint32_t ends[2 * (BATCH_SIZE / COUNT_SIZE + 1)];

static void flush(void) {
  mapwasm_job_host_emit(&(job_list_u8_t){data, size}, &(job_list_u32_t){ends, item_count},
                        &(job_list_u32_t){0});
  size = item_count = 0;
}

static void emit(span word, uint64_t count) {
  size_t length = word.end - word.start;
  if (size + length + COUNT_SIZE > capacity) {
    capacity = 2 * (size + length + COUNT_SIZE);
    if (!(data = realloc(data, capacity))) abort();
  }
  memcpy(data + size, word.start, length);
  ends[item_count++] = size += length;
  count = __builtin_bswap64(count);
  memcpy(data + size, &count, COUNT_SIZE);
  ends[item_count++] = size += COUNT_SIZE;
  if (size >= BATCH_SIZE) flush();
}

static void *duplicate_bytes(const void *from, size_t length) {
  void *to = malloc(length);
  if (!to) abort();
  return memcpy(to, from, length);
}

#define LIST_OF(type, ...) {duplicate_bytes(&(type){__VA_ARGS__}, sizeof(type)), 1}
#define WORD LIST_OF(mapwasm_job_types_field_t, .kind = MAPWASM_JOB_TYPES_KIND_TEXT, .bare = true)
#define COUNT LIST_OF(mapwasm_job_types_field_t, .kind = MAPWASM_JOB_TYPES_KIND_UINT64)

void exports_job_parameters(job_list_parameter_t *parameters) {
  *parameters = (job_list_parameter_t){0};
}

bool exports_job_configure(job_list_string_t *arguments, job_plan_t *plan, job_string_t *error) {
  (void)error;
  job_list_string_free(arguments);
  mapwasm_job_types_shuffle_t shuffle = {
      .key = WORD,
      .group_fields = 1,
      .partitioner = MAPWASM_JOB_TYPES_PARTITIONER_HASH,
      .parts = {.count = 1},
      .reducer = MAPWASM_JOB_TYPES_REDUCER_INDEPENDENT,
  };
  *plan = (job_plan_t){
      .source = {MAPWASM_JOB_TYPES_SOURCE_FILES,
                 {.files = LIST_OF(mapwasm_job_types_input_t,
                                   .format = {.tag = MAPWASM_JOB_TYPES_FORMAT_LINES})}},
      .stages = LIST_OF(mapwasm_job_types_stage_t, .independent_records = true,
                        .shuffle = {true, shuffle}),
      .output = {.layout = {WORD, COUNT}},
  };
  job_string_dup(&plan->output.separator, "\t");
  job_string_dup(&plan->output.terminator, "\n");
  return true;
}

void exports_job_start(job_task_t *task) { job_task_free(task); }

void exports_job_map(job_records_t *records) {
  const uint32_t *bounds = records->bounds.ptr;
  for (size_t index = 0; index < records->bounds.len; index += 2) {
    span line = {records->data.ptr + bounds[index], records->data.ptr + bounds[index + 1]}, word;
    while (next_word(&line, &word)) emit(word, 1);
  }
  flush();
  job_records_free(records);
}

static uint64_t sum_counts(const mapwasm_job_types_column_t *counts, size_t first, size_t end) {
  uint64_t total = 0, count;
  for (size_t index = first; index < end; index++) {
    memcpy(&count, counts->data.ptr + index * COUNT_SIZE, COUNT_SIZE);
    total += __builtin_bswap64(count);
  }
  return total;
}

static uint64_t sum_remaining_counts(void) {
  uint64_t total = 0;
  for (bool continued = true; continued;) {
    mapwasm_job_host_values_t more;
    mapwasm_job_host_more_values(&more);
    total += sum_counts(&more.items, 0, more.items.ends.len);
    continued = more.continued;
    mapwasm_job_host_values_free(&more);
  }
  return total;
}

void exports_job_reduce(job_groups_t *groups) {
  const uint8_t *keys = groups->keys.data.ptr;
  for (size_t index = 0, key_start = 0, first = 0; index < groups->ends.len; index++) {
    size_t key_end = groups->keys.ends.ptr[index], end = groups->ends.ptr[index];
    uint64_t total = sum_counts(&groups->values.items, first, end);
    if (groups->values.continued && index + 1 == groups->ends.len) total += sum_remaining_counts();
    emit((span){keys + key_start, keys + key_end}, total);
    key_start = key_end;
    first = end;
  }
  flush();
  job_groups_free(groups);
}

// The job reads files and retains no pairs, so the host calls neither of these.
void exports_job_generate(uint64_t first, uint32_t count) {
  (void)first, (void)count;
  abort();
}

uint64_t exports_job_finish(void) { return 0; }
