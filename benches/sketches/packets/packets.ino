// Polls a two-wire bus, and sends what it finds in byte-stuffed frames with a checksum.
#include <Wire.h>
#include <util/crc16.h>

const uint8_t FLAG = 0x7e, ESCAPE = 0x7d;

struct Reading {
  uint32_t time;
  uint16_t sequence;
  uint8_t status;
  int16_t inputs[4];
} reading;

void sendStuffed(uint8_t value) {
  bool isSpecial = value == FLAG || value == ESCAPE;
  if (isSpecial) Serial.write(ESCAPE);
  Serial.write(isSpecial ? value ^ 0x20 : value);
}

void setup() {
  Serial.begin(115200);
  Wire.begin();
  Wire.setClock(400000);
  pinMode(7, OUTPUT);
}

void loop() {
  Wire.beginTransmission(0x68);
  Wire.write(0x3b);
  reading.status = Wire.endTransmission();
  reading.time = micros();
  reading.sequence++;
  for (uint8_t input = 0; input < 4; input++) reading.inputs[input] = map(analogRead(input), 0, 1023, -500, 500);

  digitalWrite(7, HIGH);
  uint16_t checksum = 0xffff;
  Serial.write(FLAG);
  for (uint8_t index = 0; index < sizeof reading; index++) {
    uint8_t value = reinterpret_cast<uint8_t *>(&reading)[index];
    checksum = _crc_ccitt_update(checksum, value);
    sendStuffed(value);
  }
  sendStuffed(lowByte(checksum));
  sendStuffed(highByte(checksum));
  digitalWrite(7, LOW);
}
