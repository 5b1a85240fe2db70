// A thermistor, a debounced button, a heater on PWM, a setting in EEPROM and a report twice a second.
#include <EEPROM.h>

const uint8_t BUTTON = 2, HEATER = 9, LAMP = 13;
float average = 20;
uint8_t target;
unsigned long lastSample, lastReport, lastChange;
bool wasPressed;

float celsius() {
  float resistance = 10000.0 * (1024.0 / (analogRead(A0) + 300) - 1);
  return 1 / (log(resistance / 10000) / 3950 + 1 / 298.15) - 273.15;
}

void setup() {
  Serial.begin(9600);
  pinMode(BUTTON, INPUT_PULLUP);
  pinMode(LAMP, OUTPUT);
  target = constrain(EEPROM.read(0), 15, 30);
}

void loop() {
  unsigned long now = millis();
  bool pressed = digitalRead(BUTTON) == LOW;
  if (pressed != wasPressed && now - lastChange > 30) {
    wasPressed = pressed;
    lastChange = now;
    if (pressed) EEPROM.update(0, target = target < 30 ? target + 1 : 15);
  }
  if (now - lastSample >= 5) {
    lastSample = now;
    average += (celsius() - average) / 16;
    analogWrite(HEATER, constrain((target - average) * 8, 0, 255));
  }
  digitalWrite(LAMP, average < target && now % 400 < 200);
  if (now - lastReport >= 500) {
    lastReport = now;
    Serial.print(F("now "));
    Serial.print(average, 1);
    Serial.print(F(", target "));
    Serial.println(target);
  }
}
