#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
mod memcpy;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    wadi_cli::main(std::env::args_os()).into()
}
