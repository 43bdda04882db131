#![no_main]

libfuzzer_sys::fuzz_target!(
    // libFuzzer's hook would abort on the panics that the decoder turns into errors. Any other still ends the run.
    init: std::panic::set_hook(Box::new(|_| {})),
    |bytes: &[u8]| {
        wadi_fuzz::stream(bytes);
    }
);
