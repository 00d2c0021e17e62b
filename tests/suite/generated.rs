//! Random programs, which must mean the same to every device and build for every target.

use glc::{Emit, Engine, Gpu, Program, Runner, Settings};

use crate::generator::{self, Language};
use crate::support::GLC;

const SEEDS: u64 = 8;

fn programs(language: Language) -> impl Iterator<Item = (u64, Program, Settings)> {
    (0..SEEDS).map(move |seed| {
        let program = Program::parse("p.json", &generator::program(seed, language)).unwrap();
        let mut settings = Settings::default();
        settings.target = program.targets()[0];
        (seed, program, settings)
    })
}

fn assert_devices_agree(language: Language) {
    let (mut runner, mut on_llvmpipe) = (Runner::new(GLC), 0);
    runner.cross_check = false;
    for (seed, program, mut settings) in programs(language) {
        let mut first = None;
        for engine in [Engine::Fragment, Engine::Compute] {
            settings.engine = engine;
            let compiled = program.case(None).unwrap().compile(&settings).unwrap();
            for gpu in [Gpu::Reference, "llvmpipe".parse().unwrap()] {
                runner.gpu = gpu;
                let values = Vec::from_iter(runner.run(&compiled).unwrap().values());
                let renderer = runner.renderer().unwrap();
                assert_eq!(&values, first.get_or_insert_with(|| values.clone()), "seed {seed}, {engine:?}, {renderer}");
                on_llvmpipe += u64::from(renderer.starts_with("llvmpipe"));
            }
        }
    }
    // What nests too deeply for llvmpipe goes to the reference engine, and proves nothing.
    assert!(on_llvmpipe > SEEDS, "llvmpipe took only {on_llvmpipe} runs");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn devices_agree_exactly_on_essl_100() {
    assert_devices_agree(Language::Essl100);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn devices_agree_exactly_on_essl_300() {
    assert_devices_agree(Language::Essl300);
}

#[test]
fn they_build_as_wgsl_and_spirv() {
    for (seed, program, settings) in [Language::Essl100, Language::Essl300].into_iter().flat_map(programs) {
        let built = program.case(None).unwrap().export(&settings, &[Emit::Wgsl, Emit::Spirv]);
        let [wgsl, spirv] = &built.unwrap_or_else(|error| panic!("seed {seed}, {}: {error}", settings.target))[..]
        else {
            panic!("seed {seed} does not give two files");
        };
        assert!(String::from_utf8_lossy(&wgsl.bytes).contains("@compute"), "seed {seed}");
        assert!(spirv.bytes.starts_with(&0x0723_0203_u32.to_le_bytes()), "seed {seed}");
    }
}
