//! The hex files against arduino-builder's, byte for byte.

use std::fs;
use std::path::Path;

use sketchproof::build::{Fqbn, Sketch, Spec};

use crate::fixture::{DEBIAN_PLATFORM, Scratch, builder};
use crate::support::{Compiler, arduino_builder, arduino_examples, cache_dir, project};

/// The hex and EEPROM files of arduino-builder, if it can build the sketch.
fn reference(sketch: &Sketch) -> Option<[String; 2]> {
    let (out, cores) = (Scratch::new(), cache_dir().with_file_name("arduino-builder"));
    fs::create_dir_all(&cores).unwrap();
    let mut command = arduino_builder(&cores, &out.path(""));
    command.arg(sketch.main_file());
    let read = |kind| fs::read_to_string(out.path(&format!("{}.ino.{kind}", sketch.name()))).unwrap();
    command.output().expect("install arduino-builder").status.success().then(|| ["hex", "eep"].map(read))
}

/// How many of the sketches in a folder build, each the same with both builders.
fn count_equal(dirs: &[&Path]) -> usize {
    let builder = builder(Compiler::Gcc5);
    let equal = |sketch: &&Sketch| {
        let build = builder.build(sketch, &Fqbn::default(), &Spec::lto());
        let Some(expected) = reference(sketch) else { return false };
        let firmware = build.unwrap_or_else(|error| panic!("{}: {error}", sketch.name())).firmware;
        assert!([firmware.to_hex(), firmware.to_eep()] == expected, "{} differs", sketch.name());
        true
    };
    Sketch::find(dirs).unwrap().iter().filter(equal).count()
}

#[test]
fn a_sample_equals_arduino_builders() {
    let folder = Scratch::with_sketch(
        "#include <SPI.h>\n#include <Wire.h>\nextern \"C\" void c(), s();\nvoid a(), z();\nvoid setup() { SPI.begin(); Wire.begin(); tab(); }\nvoid loop() { a(); z(); c(); s(); }\n",
    );
    folder.write("main/tab.ino", "String name(\"tab\");\nvoid tab() { Serial.print(name); }\n");
    for (file, function) in [("a.cpp", "a"), ("src/z.cpp", "z")] {
        folder.write(&format!("main/{file}"), format!("#include <Arduino.h>\nstatic String text(\"{file}\");\nvoid {function}() {{ Serial.print(text); }}\n"));
    }
    folder
        .write("main/z.c", "#include <Arduino.h>\nvoid c(void) { analogWrite(3, pulseIn(2, HIGH, 100)); }\n");
    folder.write("main/z.S", ".global s\ns: ret\n");
    let bundled = Path::new(DEBIAN_PLATFORM).join("libraries/SoftwareSerial/examples");
    assert_eq!(count_equal(&[&folder.path("main"), &bundled, &project("sketches/workloads/telemetry")]), 4);
}

#[test]
#[ignore = "takes a minute"]
fn all_of_arduinos_examples_equal_arduino_builders() {
    assert_eq!(count_equal(&[&arduino_examples()]), 68);
}
