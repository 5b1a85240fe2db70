// About 100 KB of code with a flat profile, for the ATmega2560: 384 rules over a set of records, with switches,
// signed arithmetic, division and shared helpers.
#include <string.h>

#include "repeat.h"
#include "report.h"

typedef struct {
  int32_t balance;
  int16_t level;
  uint8_t state, history[5];
} Record;

static Record records[32];
static uint32_t total;

static __attribute__((noinline)) int16_t clamp(int16_t value, int16_t limit) {
  return value < -limit ? -limit : value > limit ? limit : value;
}

#define RULE(n)                                                                          \
  static __attribute__((noinline)) uint8_t rule##n(uint8_t key) {                        \
    Record *record = &records[(key + n) % 32];                                           \
    switch ((record->state + n) % 4) {                                                   \
      case 0: record->balance += record->level + n * 77L; break;                         \
      case 1: record->level = clamp(record->level * (n % 5 - 2) + key, 900 + n); break;  \
      case 2: record->state += key / (uint8_t)(n % 11 + 3); break;                       \
      default: memmove(record->history + 1, record->history, 1 + n % 4);                 \
    }                                                                                    \
    record->history[n % 5] ^= key;                                                       \
    record->state += record->balance < 0 ? n % 7 : record->history[0];                   \
    total += record->balance ^ n;                                                        \
    return key * 5 + record->state + n % 256;                                            \
  }
#define APPLY(n) key = rule##n(key);
#define ALL(f) SIXTY_FOUR(f, 00) SIXTY_FOUR(f, 01) SIXTY_FOUR(f, 02) SIXTY_FOUR(f, 03) SIXTY_FOUR(f, 04) SIXTY_FOUR(f, 05)

ALL(RULE)

int main(void) {
  uint8_t key = 1;
  for (uint16_t round = 0; round < 10000; round++) {
    ALL(APPLY)
  }
  report(total);
}
