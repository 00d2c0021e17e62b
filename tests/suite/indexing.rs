//! The generated helpers on a real driver and on the reference engine, against plain indexing.

use std::cell::RefCell;

use glc::{Engine, Gpu, Profile, Program, Runner, Settings, Target};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::support::{Folder, GLC, kernel, seeded};

#[derive(Clone, Debug)]
struct Setup {
    packed_inputs: bool,
    packed_output: bool,
    shape_uniforms: bool,
    is_webgl1: bool,
    is_compute: bool,
    /// How much larger than the least that fits the textures may be.
    slack: usize,
}

fn setups() -> impl Strategy<Value = Setup> {
    (any::<[bool; 4]>(), prop::bool::weighted(0.15), prop::sample::select(vec![0, 3, 1000])).prop_map(
        |([a, b, c, d], is_compute, slack)| Setup {
            packed_inputs: a,
            packed_output: b,
            shape_uniforms: c,
            is_webgl1: d,
            is_compute,
            slack,
        },
    )
}

fn shapes() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(1..=4_usize, 0..=6)
}

fn coords_of(index: usize, shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| index / shape[axis + 1..].iter().product::<usize>() % shape[axis]).collect()
}

fn index_of(coords: impl Iterator<Item = usize>, shape: &[usize]) -> f64 {
    coords.zip(shape).fold(0, |index, (coord, size)| index * size + coord) as f64
}

fn fields(rank: usize) -> Vec<String> {
    ["x", "y", "z", "w", "u", "v"][..rank]
        .iter()
        .map(|field| if rank == 1 { "c".to_owned() } else { format!("c.{field}") })
        .collect()
}

fn coords_type(rank: usize) -> String {
    if rank <= 1 { "int".to_owned() } else { format!("ivec{rank}") }
}

/// Runs `property` with a function that gives a program's values.
fn check<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value, &dyn Fn(&Setup, Value) -> Vec<f64>)) {
    let (folder, runner) = (Folder::new(), RefCell::new(Runner::new(GLC)));
    let run = |setup: &Setup, program: Value| {
        let elements = |shape: &Value| crate::support::numbers(shape).iter().product::<f64>() as usize;
        let largest = elements(&program["outputShape"]).max(elements(&program["inputs"]["x"]["shape"]));
        folder.write("profile.json", json!({"maxTextureSize": largest.isqrt() + 1 + setup.slack}).to_string());
        let mut settings = Settings::default();
        settings.profile = Profile::open(folder.path.join("profile.json")).unwrap();
        settings.target = if setup.is_webgl1 { Target::Webgl1 } else { Target::Webgl2 };
        settings.engine = if setup.is_compute { Engine::Compute } else { Engine::Fragment };
        let program = Program::parse("p.json", &program.to_string()).unwrap();
        let (compiled, mut runner) = (program.case(None).unwrap().compile(&settings).unwrap(), runner.borrow_mut());
        let [on_driver, on_reference] = [Gpu::Auto, Gpu::Reference].map(|gpu| {
            (runner.gpu, runner.cross_check) = (gpu, false);
            Vec::from_iter(runner.run(&compiled).unwrap().values())
        });
        assert_eq!(on_driver, on_reference);
        on_driver
    };
    let outcome = TestRunner::new(seeded(cases)).run(&strategy, |value| {
        property(value, &run);
        Ok(())
    });
    outcome.unwrap();
}

fn program(setup: &Setup, code: &str, input: &[usize], output: &[usize]) -> Value {
    let inputs = json!({"x": {"shape": input, "range": {}}});
    let Setup { packed_inputs, packed_output, shape_uniforms, .. } = setup;
    kernel(
        code,
        json!({"outputShape": output, "inputs": inputs, "packedInputs": packed_inputs, "packedOutput": packed_output, "enableShapeUniforms": shape_uniforms}),
    )
}

#[test]
fn getters_and_output_coordinates_transpose_any_tensor() {
    check(300, (shapes(), setups()), |(shape, setup), run| {
        let (rank, reversed): (_, Vec<_>) = (shape.len(), shape.iter().rev().copied().collect());
        let read: Vec<_> = fields(rank).into_iter().rev().collect();
        let block = format!("getX({})", read.join(", "));
        let element = match &read[..] {
            _ if !setup.packed_inputs => block,
            [] => format!("{block}.x"),
            [column] => format!("getChannel({block}, {column})"),
            [.., row, column] => format!("getChannel({block}, vec2({row}, {column}))"),
        };
        let step = |from_end: usize, by: &str| {
            rank.checked_sub(from_end).map_or(String::new(), |axis| format!("{} += {by};", fields(rank)[axis]))
        };
        let value = if setup.packed_output { "vec4(at(0, 0), at(0, 1), at(1, 0), at(1, 1))" } else { "at(0, 0)" };
        let code = format!(
            "float at(int down, int right) {{ {} c = getOutputCoords(); {} {} return {element}; }} void main() {{ setOutput({value}); }}",
            coords_type(rank),
            step(2, "down"),
            step(1, "right")
        );
        let wanted: Vec<_> = (0..shape.iter().product())
            .map(|index| index_of(coords_of(index, &reversed).into_iter().rev(), &shape))
            .collect();
        assert_eq!(run(&setup, program(&setup, &code, &shape, &reversed)), wanted);
    });
}

#[test]
fn inputs_broadcast_from_the_right() {
    check(300, (shapes(), any::<[bool; 6]>(), 0..=6_usize, setups()), |(output, ones, dropped, mut setup), run| {
        setup.packed_output = setup.packed_inputs;
        let dropped = dropped.min(output.len());
        let input: Vec<_> =
            output[dropped..].iter().zip(ones).map(|(&size, is_one)| if is_one { 1 } else { size }).collect();
        let source = |index| {
            index_of(coords_of(index, &output)[dropped..].iter().zip(&input).map(|(coord, size)| coord % size), &input)
        };
        let wanted: Vec<_> = (0..output.iter().product()).map(source).collect();
        assert_eq!(run(&setup, program(&setup, crate::support::COPY, &input, &output)), wanted);
    });
}

#[test]
fn flat_indices_convert_both_ways() {
    check(100, (shapes(), setups()), |(shape, setup), run| {
        let (setup, reversed) = (Setup { packed_output: false, ..setup }, Vec::from_iter(shape.iter().rev().copied()));
        let code = "void main() { setOutput(float(glc_outIndex(glc_outCoords(glc_xIndex(glc_xCoords(glc_outIndex(getOutputCoords()))))))); }";
        assert!(
            run(&setup, program(&setup, code, &reversed, &shape))
                .into_iter()
                .eq((0..shape.iter().product()).map(|index: usize| index as f64))
        );
    });
}

#[test]
fn a_pipeline_keeps_row_major_order_through_any_reshape_and_repacking() {
    check(
        200,
        (shapes().prop_flat_map(|shape| (Just(shape.clone()), Just(shape).prop_shuffle())), 0..=6_usize, setups()),
        |((from, mut to), merged, setup), run| {
            let leading: usize = to.drain(..merged.min(to.len())).product();
            to.splice(0..0, (merged > 0).then_some(leading));
            let pass = |name: &str, shape: &[usize], packed: bool| {
                json!({"name": name, "variableNames": ["x"], "outputShape": shape, "userCode": crate::support::COPY,
                   "packedInputs": packed, "packedOutput": packed, "enableShapeUniforms": setup.shape_uniforms})
            };
            let mut second = pass("b", &to, setup.packed_output);
            second["bind"] = json!({"x": {"from": "a", "shape": to}});
            let pipeline = json!({"outputShape": to, "inputs": {"x": {"shape": from, "range": {}}}, "passes": [pass("a", &from, setup.packed_inputs), second]});
            assert!(run(&setup, pipeline).into_iter().eq((0..from.iter().product()).map(|index: usize| index as f64)));
        },
    );
}

#[test]
fn large_outputs_are_shared_out_among_compute_invocations_without_a_gap() {
    let inputs = json!({"x": {"shape": [1024, 1024], "range": {}}, "bias": {"shape": [1024], "range": {"step": 2}}});
    for code in [
        "void main() { setOutput(getXAtOutCoords() + getBiasAtOutCoords()); }",
        "void main() { ivec2 c = getOutputCoords(); setOutput(getX(c.y, c.x + 1)); }",
        "float seen; void main() { seen += 1.0; setOutput(seen + getXAtOutCoords()); }",
    ] {
        let more = json!({"variableNames": ["x", "bias"], "outputShape": [1024, 1024], "inputs": inputs});
        let folder = Folder::with(kernel(code, more));
        folder.glc("run p.json -o fragment.npy").expect(0);
        folder.glc("run p.json -o compute.npy --engine compute").expect(0);
        assert!(folder.read("fragment.npy") == folder.read("compute.npy"), "{code}");
    }
}

#[test]
fn random_is_even_and_depends_on_place_and_seed() {
    let folder = Folder::with(
        json!({"outputShape": [100, 100], "userCode": "uniform float seed; void main() { setOutput(random(seed)); }"}),
    );
    let [a, b] = [0.25, 0.2501].map(|seed| folder.data(&format!("p.json --target webgl1 --uniform seed={seed}")));
    let correlation =
        |a: &[f64], b: &[f64]| 12.0 * a.iter().zip(b).map(|(a, b)| (a - 0.5) * (b - 0.5)).sum::<f64>() / 10_000.0;
    // Four standard deviations each.
    for tenth in 0..10 {
        assert!(a.iter().filter(|&&value| (10.0 * value).floor() == f64::from(tenth)).count().abs_diff(1000) < 120);
    }
    assert!([&b[..], &a[1..], &a[100..]].iter().all(|other| correlation(&a, other).abs() < 0.04));
}
