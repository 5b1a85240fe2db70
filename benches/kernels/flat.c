// About 100 KB of code with a flat profile, for the ATmega2560: 512 different functions, each called as often.
#include "repeat.h"
#include "report.h"

static uint16_t table[64];
static uint32_t total = 1;

#define STAGE(n)                                                          \
  static __attribute__((noinline)) uint16_t stage##n(uint16_t x) {        \
    for (uint8_t i = 0; i < 1 + n % 3; i++) {                             \
      uint16_t *cell = &table[(x + n) % 64];                              \
      if (*cell & 1U << n % 16) x = x * (2 * n + 1) + *cell;              \
      else x = (x >> (1 + n % 3)) ^ (*cell + n);                          \
      *cell += x + i;                                                     \
    }                                                                     \
    total = (total << (1 + n % 2)) + (total >> 24) + (x ^ n * 0x10001UL); \
    return x + (uint16_t)total;                                           \
  }
#define CALL(n) x = stage##n(x);
#define ALL(f) \
  SIXTY_FOUR(f, 00) SIXTY_FOUR(f, 01) SIXTY_FOUR(f, 02) SIXTY_FOUR(f, 03) \
  SIXTY_FOUR(f, 04) SIXTY_FOUR(f, 05) SIXTY_FOUR(f, 06) SIXTY_FOUR(f, 07)

ALL(STAGE)

int main(void) {
  uint16_t x = 1;
  for (uint16_t round = 0; round < 10000; round++) {
    ALL(CALL)
  }
  report(total);
}
