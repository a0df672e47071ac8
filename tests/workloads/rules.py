#!/usr/bin/env python3
"""Prints the N rules of a workload. usage: rules.py {manhole,fruit} [N]"""
import sys

MANHOLE = """\
rule manhole_{i}
  when t: "tilt" (DeviceType == "TiltAngleSensor", Location == "ManholeCover{i}",
                  TiltAngleValue >= 30)
    or s: "speed" (DeviceType == "SpeedSensor", Location == "ManholeCover{i}",
                   SpeedValue >= 0.5)
  then emit "alarm/manhole" (cover = "{i}")
end
"""
FRUIT = """\
rule fruit_{i}
  when left: "rfid" (DeviceID == "ReaderB-{i}", DeviceType == "RFIDReader",
                     Location == "VanDoor{i}")
   and came: "rfid" (DeviceID == "ReaderA-{i}", DeviceType == "RFIDReader",
                     Location == "SupermarketDoor{i}",
                     TagValue == left.TagValue, after[0s, 10m] left)
   and shop: "temp" (DeviceID == "DS560-{i}", DeviceType == "TemperatureSensor",
                     Location == "Supermarket{i}",
                     TemValue between 5 and 10, HumValue between 85 and 90,
                     before[0s, 10m] left)
   and van:  "temp" (DeviceID == "DS570-{i}", DeviceType == "TemperatureSensor",
                     Location == "Van{i}",
                     TemValue between 5 and 10, HumValue between 85 and 90,
                     before[0s, 10m] left)
  then emit "fruit/delivered" (tag = left.TagValue)
end
"""

if __name__ == "__main__":
    template = {"manhole": MANHOLE, "fruit": FRUIT}[sys.argv[1]]
    for n in range(1, int(sys.argv[2]) + 1 if len(sys.argv) > 2 else 21):
        print(template.format(i=f"{n:03d}"))
