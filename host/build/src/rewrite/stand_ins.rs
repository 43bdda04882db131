//! Gives some functions of Rust's standard library the bodies that the SDK has for them.
//!
//! That library is compiled ahead, without SIMD. A function that a later Rust renames or retypes keeps its own body.

use super::Survey;

/// Each function's path, and the last part of it, after which the SDK names its stand-in.
const REPLACED: [(&str, &str); 3] = [
    ("<str>::to_lowercase", "to_lowercase"),
    ("<str>::to_uppercase", "to_uppercase"),
    ("core::slice::memchr::memchr_aligned", "memchr_aligned"),
];

impl Survey<'_> {
    /// For each position among the bodies, that of the body which is to be there.
    pub(super) fn with_stand_ins(&self) -> Vec<usize> {
        let mut sources = Vec::from_iter(0..self.bodies.len());
        for (path, name) in REPLACED {
            let is_it = |symbol| format!("{:#}", rustc_demangle::demangle(symbol)) == path;
            let found = self.names.iter().find(|own| own.name.contains(name) && is_it(own.name));
            let (Some(function), Some((stand_in, own))) = (found, self.export(&format!("wadi_{name}")))
            else {
                continue;
            };
            let is_alike = |other: u32| self.types[other as usize] == self.types[function.index as usize];
            // A stand-in that leaves some cases to the original calls it by this name.
            let original = self.export(&format!("wadi_std_{name}"));
            if let Some(position) = self.position(function.index)
                && is_alike(stand_in)
                && original.is_none_or(|(original, _)| is_alike(original))
            {
                sources[position] = own;
                original.inspect(|&(_, place)| sources[place] = position);
            }
        }
        sources
    }
}

#[test]
fn a_function_of_the_same_path_and_type_gets_its_stand_in() {
    let sources = |symbol: &str, result: &str| {
        let module = wat::parse_str(format!(
            r#"(module (import "host" "log" (func))
            (func ${symbol} (param i32) {result} unreachable)
            (func (export "wadi_to_lowercase") (param i32))
            (func (export "wadi_std_to_lowercase") (param i32)))"#
        ));
        Survey::of(&module.unwrap()).unwrap().with_stand_ins()
    };
    let own = "_RNvMs3_NtCs5cOc02OMXlo_5alloc3stre12to_lowercase";
    assert_eq!(sources(own, ""), [1, 1, 0]);
    assert_eq!(sources(own, "(result i32)"), [0, 1, 2]);
    assert_eq!(sources("_RNvCs5cOc02OMXlo_4mine12to_lowercase", ""), [0, 1, 2]);
}
