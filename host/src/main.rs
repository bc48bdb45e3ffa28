/// mimalloc reuses the memory that one phase frees for the next, and its huge pages cause far fewer
/// page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    mapwasm::cli::main()
}
