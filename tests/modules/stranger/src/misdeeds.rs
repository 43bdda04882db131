//! Each node passes a number through, and misbehaves on a negative one.

use std::hint::black_box;

use wadi_sdk::prelude::*;
use wadi_sdk::serde_json;
use wasip2::{cli, clocks, http, random, sockets};

macro_rules! misdeeds {
    ($($name:ident => $deed:expr;)*) => {$(
        #[node]
        fn $name(x: f64) -> f64 {
            if black_box(x) < 0.0 {
                _ = black_box($deed);
            }
            x
        }
    )*};
}

#[link(wasm_import_module = "wadi:module/host@1.0.0")]
unsafe extern "C" {
    fn emit(pieces: *const [usize; 2], count: usize);
}

fn emit_pieces(pieces: &[[usize; 2]]) -> bool {
    // SAFETY: the host only reads.
    unsafe { emit(pieces.as_ptr(), pieces.len()) };
    true
}

fn depth(level: u32) -> u32 {
    if black_box(level) == 0 { 0 } else { black_box(depth(level + 1)) + 1 }
}

fn forever<T>(step: impl Fn() -> T) -> bool {
    while black_box(true) {
        std::mem::forget(black_box(step()));
    }
    true
}

const DAY: u64 = 86_400_000_000_000;

misdeeds! {
    panics => black_box(None::<u8>).expect("nothing there");
    overflows_stack => depth(1);
    overflows_integer => black_box(i64::MAX) + 1;
    aborts => black_box(true).then(std::process::abort).is_some();
    // SAFETY: none; the sandbox must stop it.
    reads_wild_pointer => unsafe { (black_box(0xffff_0000usize) as *const u8).read_volatile() };
    spins => forever(|| ());
    spins_on_host_calls => forever(|| log::debug!("again"));
    sleeps => { clocks::monotonic_clock::subscribe_duration(DAY).block(); true };
    sleeps_in_naps => forever(|| clocks::monotonic_clock::subscribe_duration(1_000_000).block());
    hoards => forever(|| vec![1u8; 1 << 20]);
    grows_at_once => std::arch::wasm32::memory_grow(0, 60_000);
    hoards_handles => forever(cli::stdout::get_stdout);
    exits => { cli::exit::exit(Ok(())); true };
    opens_socket => sockets::tcp_create_socket::create_tcp_socket(sockets::network::IpAddressFamily::Ipv4);
    looks_up_name => sockets::ip_name_lookup::resolve_addresses(&sockets::instance_network::instance_network(), "localhost");
    starts_request => http::types::Fields::new();
    wants_all_randomness => random::random::get_random_bytes(1 << 40);
    reads_clock => wadi_sdk::now();
    reads_wasi_clock => clocks::wall_clock::now();
    draws_entropy => wadi_sdk::entropy();
    emits_twice => emit_pieces(&[]);
    emits_wild_pointer => emit_pieces(&[[0xffff_0000, 4096]]);
    emits_one_piece_often => emit_pieces(&vec![[1024, 1 << 20]; 100_000]);
}

#[node]
fn rambles(x: f64) -> Result<f64, String> {
    if x < 0.0 { Err("\u{1b}[2J".repeat(1 << 20)) } else { Ok(x) }
}

#[node(per_row)]
fn adds_rows(x: Column<f64>) -> Column<f64> {
    x.iter().chain(x.iter().filter(|&value| value < 0.0)).collect()
}

#[node(per_row)]
fn drops_rows(x: Column<f64>) -> Column<f64> {
    x.iter().filter(|&value| value >= 0.0).collect()
}

#[node]
fn padding(x: f64) -> Vec<u8> {
    vec![0; if x < 0.0 { 12 << 20 } else { 1 }]
}

#[node(fan_out)]
fn copies(x: f64) -> Vec<f64> {
    vec![x; if x < 0.0 { 1_000_001 } else { 1 }]
}

#[node(retry(attempts = 4_000_000_000, delay = "0s"))]
fn retries_for_ever(path: &str) -> Scan {
    Scan::new(path)
}

#[node(retry(attempts = 2, delay = "100years"))]
fn retries_much_later(path: &str) -> Scan {
    Scan::new(path)
}

/// Stalls in `finish` if its sum is -1, and in a merge if that is -2.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Stalling(f64);

impl Fold for Stalling {
    type Row<'a> = f64;

    fn update(&mut self, x: f64) {
        self.0 += x;
    }

    fn merge(&mut self, other: Self) {
        _ = other.0 == -2.0 && forever(|| ());
        self.0 += other.0;
    }

    fn save(&self, bytes: &mut Vec<u8>) -> Result<()> {
        _ = self.0 == -1.0 && forever(|| ());
        Ok(serde_json::to_writer(bytes, self)?)
    }

    fn load(bytes: &[u8]) -> Result<Self> {
        Ok(serde_json::from_slice(bytes)?)
    }
}

#[node]
fn stalls_in_fold(x: Folded<Stalling>) -> f64 {
    x.0
}
