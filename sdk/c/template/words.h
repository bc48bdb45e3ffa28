#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  const uint8_t *start, *end;
} span;

static inline bool is_whitespace(uint8_t byte) {
  return byte == ' ' || byte == '\t' || byte == '\f';
}

// Consumes the next word of `line`. Returns false if there is none.
static inline bool next_word(span *line, span *word) {
  while (line->start < line->end && is_whitespace(*line->start)) line->start++;
  word->start = line->start;
  while (line->start < line->end && !is_whitespace(*line->start)) line->start++;
  word->end = line->start;
  return word->start < word->end;
}
