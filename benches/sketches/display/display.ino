// Fills a display over SPI at 8 MHz, without a pause.
#include <SPI.h>

uint16_t colour;

void setup() { SPI.begin(); }

void loop() {
  SPI.beginTransaction(SPISettings(8000000, MSBFIRST, SPI_MODE0));
  digitalWrite(SS, LOW);
  for (uint16_t x = 0; x < 320; x++) SPI.transfer16(colour + x);
  digitalWrite(SS, HIGH);
  SPI.endTransaction();
  colour += 33;
}
