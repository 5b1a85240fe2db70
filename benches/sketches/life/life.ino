// The game of life on an 8x8 LED matrix, which a 2 kHz interrupt scans through shift registers.
const uint8_t DATA = 11, CLOCK = 13, LATCH = 10;
volatile uint8_t shown[8];

ISR(TIMER1_COMPA_vect) {
  static uint8_t row;
  digitalWrite(LATCH, LOW);
  shiftOut(DATA, CLOCK, LSBFIRST, shown[row]);
  shiftOut(DATA, CLOCK, LSBFIRST, ~bit(row));
  digitalWrite(LATCH, HIGH);
  row = (row + 1) % 8;
}

uint8_t neighbours(uint8_t x, uint8_t y) {
  uint8_t count = 0;
  for (int8_t dy = -1; dy <= 1; dy++)
    for (int8_t dx = -1; dx <= 1; dx++) count += (dx || dy) && bitRead(shown[(y + dy) & 7], (x + dx) & 7);
  return count;
}

void setup() {
  Serial.begin(38400);
  pinMode(DATA, OUTPUT);
  pinMode(CLOCK, OUTPUT);
  pinMode(LATCH, OUTPUT);
  TCCR1A = 0;
  TCCR1B = _BV(WGM12) | _BV(CS11);
  OCR1A = 999;
  TIMSK1 = _BV(OCIE1A);
}

void loop() {
  uint8_t next[8] = {}, alive = 0;
  for (uint8_t y = 0; y < 8; y++) {
    for (uint8_t x = 0; x < 8; x++) {
      uint8_t count = neighbours(x, y);
      bool lives = count == 3 || (count == 2 && bitRead(shown[y], x));
      bitWrite(next[y], x, lives);
      alive += lives;
    }
  }
  for (uint8_t y = 0; y < 8; y++) shown[y] = alive < 6 ? random(256) : next[y];
  Serial.println(alive);
}
