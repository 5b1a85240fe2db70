//! Which libraries a sketch gets, and how they are compiled.

use std::process::Command;

use rstest::rstest;

use crate::fixture::{SMALL_BOARD, Scratch, blamed, holds};

#[test]
fn libraries_are_found_through_each_other_and_only_where_the_preprocessor_goes() {
    let folder = Scratch::small("#include <First.h>\n#if 0\n#include <Unused.h>\n#endif", "first()");
    folder.write("libraries/First/library.properties", "name=The First");
    folder.write("libraries/First/src/First.h", "void first();");
    folder.write("libraries/First/src/deep/first.cpp", "#include <Flat.h>\nvoid first() { flat(); }");
    folder.write("libraries/Flat/Flat.h", "extern \"C\" void flat();");
    folder.write("libraries/Flat/flat.c", "#include <helper.h>\nvoid flat() { helper(); }");
    folder.write("libraries/Flat/utility/helper.h", "void helper();");
    folder.write(
        "libraries/Flat/utility/helper.c",
        "#include <Arduino.h>\nvoid helper() { SHOW(\"helped\"); }",
    );
    folder.write("libraries/Flat/examples/demo/demo.cpp", "#error an example");
    folder.write("libraries/Unused/Unused.h", "");
    let build = folder.build_for(SMALL_BOARD).unwrap();
    assert_eq!(build.sources.libraries().map(|(name, _)| name).collect::<Vec<_>>(), ["The First", "Flat"]);
    assert!(holds(&build, b"helped"));
}

#[rstest]
#[case::architecture_before_name(("libraries/Other", "architectures=*"), ("libraries/Lcd", "architectures=esp32"))]
#[case::exact_name(("libraries/Lcd", ""), ("libraries/Lcd-master", ""))]
#[case::download_before_prefix(("libraries/Lcd-master", ""), ("libraries/LcdFast", ""))]
#[case::name_before_folder(("hardware/test/avr/libraries/Lcd", ""), ("libraries/MyLcd", ""))]
#[case::named_architecture_before_folder(("hardware/test/avr/libraries/Lcd", "architectures=sam, avr"), ("libraries/Lcd", "architectures=*"))]
#[case::named_folder_before_the_platform(("libraries/Lcd", ""), ("hardware/test/avr/libraries/Lcd", ""))]
fn of_two_libraries_with_a_header_arduinos_choice_is_taken(
    #[case] winner: (&str, &str),
    #[case] loser: (&str, &str),
) {
    let folder = Scratch::small("#include <Lcd.h>", "");
    for (dir, properties) in [winner, loser] {
        folder.write(&format!("{dir}/library.properties"), properties);
        folder.write(&format!("{dir}/Lcd.h"), "");
    }
    let build = folder.build_for(SMALL_BOARD).unwrap();
    assert_eq!(build.sources.libraries().map(|(_, dir)| dir).collect::<Vec<_>>(), [folder.path(winner.0)]);
}

#[rstest]
fn an_archived_library_brings_only_the_files_in_use(#[values(false, true)] archived: bool) {
    let folder = Scratch::small("#include <Timers.h>", "");
    folder.write("libraries/Timers/library.properties", format!("dot_a_linkage={archived}"));
    folder.write("libraries/Timers/src/Timers.h", "");
    folder.write(
        "libraries/Timers/src/handler.c",
        "#include <Arduino.h>\n#include <avr/interrupt.h>\nISR(INT0_vect) { SHOW(\"handler\"); }",
    );
    assert_eq!(holds(&folder.build_for(SMALL_BOARD).unwrap(), b"handler"), !archived);
}

#[test]
fn a_precompiled_library_is_linked_in_place_of_its_sources_and_counts_as_an_input() {
    let folder = Scratch::small("#include <Closed.h>", "GPIOR0 = secret[GPIOR1]");
    folder.write("libraries/Closed/library.properties", "precompiled=full");
    folder.write("libraries/Closed/src/Closed.h", "extern \"C\" const char secret[];");
    folder.write("libraries/Closed/src/closed.c", "#error the archive stands for this");
    for text in ["first", "later"] {
        let source = folder.write(
            "libraries/Closed/src/atmega328p/secret.txt",
            format!("const char secret[] = \"{text}\";"),
        );
        let tool = |line: &str| {
            let words: Vec<_> = line.split(' ').collect();
            assert!(
                Command::new(words[0])
                    .args(&words[1..])
                    .current_dir(source.parent().unwrap())
                    .status()
                    .unwrap()
                    .success()
            );
        };
        tool("avr-gcc -mmcu=atmega328p -c -x c secret.txt -o secret.o");
        tool("avr-ar rcs libclosed.a secret.o");
        assert!(holds(&folder.build_for(SMALL_BOARD).unwrap(), text.as_bytes()));
    }
}

#[test]
fn a_missing_header_names_its_line_and_the_nearest_until_it_is_installed() {
    let folder = Scratch::small("\n#include <servo.h>", "");
    folder.write("libraries/Servo/Servo.h", "");
    let error = folder.build_for(SMALL_BOARD).unwrap_err();
    assert_eq!(blamed(&error), ("main.ino".into(), 2));
    assert!(error.to_string().contains("the nearest name is Servo.h"), "{error}");
    folder.write("libraries/lower/servo.h", "");
    folder.build_for(SMALL_BOARD).unwrap();
}

#[test]
fn a_profile_can_name_a_librarys_folder() {
    let folder = Scratch::small("#include <Own.h>", "");
    folder.write(
        "main/sketch.yaml",
        "default_profile: p\nprofiles:\n  p:\n    libraries:\n      - dir: ../vendor/Own\n",
    );
    folder.write("vendor/Own/Own.h", "");
    assert_eq!(folder.build_for(SMALL_BOARD).unwrap().sources.libraries().count(), 1);
}
