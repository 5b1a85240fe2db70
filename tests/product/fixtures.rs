//! Firmware and files that the tests make on the spot.

use std::fs;
use std::process::Output;

use sketchproof::build::BuildOptions;
use sketchproof::testing::{self, Program};

pub use crate::support::Scratch;
use crate::support::{Compiler, cache_dir, project, sketchproof};

pub const CONSOLE: &str = "tests/product/sketches/console";

const PRELUDE: &str = r#"#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>
#include <stdlib.h>
static inline void print(const char *text) {
  UCSR0B |= 1 << TXEN0;
  for (; *text; UDR0 = *text++) while (!(UCSR0A & 1 << UDRE0)) {}
}
"#;

/// A sketch of the project, built in the tests' cache.
pub fn sketch(path: &str) -> Program {
    testing::sketch(project(path))
        .built_with(BuildOptions { cache_dir: Some(cache_dir()), ..BuildOptions::default() })
}

impl Scratch {
    /// `main.elf` and `main.hex` for the ATmega328P, from C that may call `print`.
    pub fn compile_with(&self, compiler: Compiler, source: &str) -> &Self {
        self.write("prelude.h", PRELUDE);
        self.write("main.c", source);
        let tool = |name: &str, arguments: &str| self.tool(compiler.dir().join(name), arguments);
        tool(
            "avr-gcc",
            "-mmcu=atmega328p -Os -gdwarf-4 -include prelude.h -idirafter /usr/include/simavr/avr main.c -o main.elf",
        );
        tool("avr-objcopy", "-O ihex -j .text -j .data main.elf main.hex");
        self
    }

    pub fn compile(&self, source: &str) -> &Self {
        self.compile_with(Compiler::Gcc5, source)
    }

    /// `sketchproof`, run in this folder.
    pub fn command(&self, arguments: &[&str]) -> assert_cmd::Command {
        let mut command = sketchproof();
        command.current_dir(self.path("")).args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Copies a sketch of the project into this folder.
    pub fn copy_sketch(&self, from: &str, to: &str) {
        for entry in fs::read_dir(project(from)).unwrap().flatten().filter(|entry| entry.path().is_file()) {
            self.write(&format!("{to}/{}", entry.file_name().display()), fs::read(entry.path()).unwrap());
        }
    }
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }
}

impl Ran {
    /// It exited with `status`, and said `words` on stdout or stderr.
    #[track_caller]
    pub fn expect(&self, status: i32, words: &str) -> &Self {
        let said = self.stdout.contains(words) || self.stderr.contains(words);
        assert!(
            self.status == status && said,
            "expected {status} and {words:?}, got {}:\n{}{}",
            self.status,
            self.stdout,
            self.stderr
        );
        self
    }

    pub fn json(&self) -> Vec<serde_json::Value> {
        crate::support::json_lines(self.stdout.as_bytes())
    }
}
