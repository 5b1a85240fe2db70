// A sine on PWM, from an interrupt that comes 31,000 times a second.
const uint8_t SINE[16] PROGMEM = {128, 176, 218, 245, 255, 245, 218, 176, 128, 79, 37, 10, 0, 10, 37, 79};
volatile uint16_t phase, step = 900;

ISR(TIMER2_OVF_vect) {
  phase += step;
  OCR2A = pgm_read_byte(SINE + (phase >> 12));
}

void setup() {
  pinMode(11, OUTPUT);
  TCCR2A = _BV(COM2A1) | _BV(WGM20);
  TCCR2B = _BV(CS20);
  TIMSK2 = _BV(TOIE2);
}

void loop() {
  uint16_t next = 500 + analogRead(A0) + millis() % 256;
  noInterrupts();
  step = next;
  interrupts();
  delay(5);
}
