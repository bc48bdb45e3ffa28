#include <assert.h>

#include "words.h"

int main(void) {
  const uint8_t text[] = "  to\tbe,";
  span line = {text, text + sizeof text - 1}, word;
  assert(next_word(&line, &word) && word.start == text + 2 && word.end == text + 4);
  assert(next_word(&line, &word) && word.start == text + 5 && word.end == text + 8);
  assert(!next_word(&line, &word));
}
