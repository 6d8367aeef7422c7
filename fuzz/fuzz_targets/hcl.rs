#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| kubemoor::fuzz::hcl(data));
