#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    wadi_fuzz::type_parts(bytes);
    wadi_fuzz::descriptor(bytes);
});
