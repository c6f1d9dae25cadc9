//! `abb`: the gateway between AI agents and a person's browser. See docs/architecture.md.

mod access;
mod actions;
mod base;
mod pipeline;
mod policy;
mod state;
mod surfaces;

fn main() -> std::process::ExitCode {
    surfaces::cli::start::main()
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
