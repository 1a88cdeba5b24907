//! Seeded property tests of the PHP-free core. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` widen or move the search.

#[allow(dead_code, unused_imports, reason = "parts of the core serve only the runtime")]
#[path = "../../src/sched/mod.rs"]
mod sched;

mod model;
mod program;
mod properties;
mod races;
mod roster;
mod stand_in;
mod turns;
mod world;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    let config = Config::default();
    let rng_seed = match config.rng_seed {
        RngSeed::Random => RngSeed::Fixed(0x5eed),
        chosen => chosen,
    };
    Config { rng_seed, failure_persistence: None, ..config }
}
