//! Optimised compute shaders give the reference engine's numbers. That engine runs the plain ones.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::generator::{self, Language};
use crate::support::{Folder, Ran, kernel, seeded};

/// Each reads `x` of shape `[ROWS, INNER]` and `y` of shape `[INNER, COLUMNS]`, which hold small whole numbers, so that
/// all arithmetic is exact. `r` and `c` are the output's row and column.
const BODIES: [&str; 14] = [
    "float s; for (int k = 0; k < INNER; k++) s += getX(r, k) * getY(k, c); setOutput(s);",
    "float s; for (int k = INNER - 1; k >= 0; k -= 3) s = mod(2.0 * s + getX(r, k) + getY(k, c), 1021.0); setOutput(s);",
    "float s; for (int k = c - 2; k <= c + 9; k++) { if (k < 0 || k >= INNER) continue; s += getX(r, k); } setOutput(s);",
    "float s; for (int i = -1; i <= 1; i++) for (int j = -2; j <= 2; j++) s += getX(r + i, c + j) * float(j); setOutput(s);",
    "float top; for (int k = 0; k < INNER; k++) top = max(top, getX(r, k)); setOutput(top - getY(r, c));",
    "float a, b = 1.0; for (int k = 0; k < INNER; k++) { float t = a; a = b; b = mod(t + getY(k, c), 97.0); } setOutput(a);",
    "int i = (r * COLUMNS + c) * 7 - 11; setOutput(getX(abs(i) / INNER, abs(i) % INNER) + float((i >> 2) + (i & 3) + c / 3));",
    "if (getX(r, c) > 4.0) { setOutput(-1.0); return; } float s; for (int k = 0; k < 20; k++) s += getY(k, c); setOutput(s);",
    "vec4 v = vec4(1, 2, 3, 4); for (int k = 0; k < 12; k++) v[int(getX(r, k + c)) & 3] += 1.0; setOutput(v[c & 3] + v.y);",
    "float s; for (int k = 0; k < int(getX(0, 0)) * 3; k++) s += getY(int(getX(r, k)), c); setOutput(s);",
    "float s; for (int i = 0; i < 8; i++) for (int j = 0; j < 7; j++) s = mod(2.0 * s + getX(r + i, c + j), 1021.0); setOutput(s);",
    "int i = 12 * r + 6 * c + 5; setOutput(getX(i / 8, i % 9) + float(100 * (i / 18) + (i + 2) % 24 + (4 * c + 9 - 2 * r + 40) / 6));",
    "float s; for (int k = 0; k < INNER; k++) s += getX(r, INNER - 1 - k) * getY(k, COLUMNS - 1 - c); setOutput(s);",
    "float s; for (int k = 0; k != INNER; k++) s += getX(r, k); for (int k = c + 30; k != c; k -= 3) s += getY(k, c); setOutput(s);",
];

fn program(body: &str, [rows, inner, columns]: [usize; 3]) -> Value {
    let input =
        |shape: [usize; 2], seed: u32| json!({"shape": shape, "dtype": "int32", "random": {"seed": seed, "max": 9}});
    json!({
        "variableNames": ["x", "y"],
        "outputShape": [rows, columns],
        "outputDtype": "float32",
        "defines": {"INNER": inner, "COLUMNS": columns},
        "userCode": format!("void main() {{ int r = getOutputCoords().x, c = getOutputCoords().y; {body} }}"),
        "inputs": {"x": input([rows, inner], 1), "y": input([inner, columns], 2)},
    })
}

fn account(folder: &Folder, flags: &str) -> String {
    let ran = folder.glc(&format!("inspect p.json --engine compute --format json {flags}")).expect(0);
    ran.objects("steps")[0]["steps"][0]["optimization"].as_str().unwrap().to_owned()
}

/// Tells whether it was optimised.
fn assert_same(folder: &Folder, flags: &str) -> bool {
    let on = |gpu: &str| folder.data(&format!("p.json --engine compute --no-cross-check --gpu {gpu} {flags}"));
    assert_eq!(on("llvmpipe"), on("reference"), "{flags}: {}", folder.text("p.json"));
    account(folder, flags).starts_with("optimised")
}

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    #[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
    fn any_block_gives_the_same_numbers_on_any_shape(
        sizes in [1_usize..14, 2_usize..40, 1_usize..14],
        is_aligned: bool,
        block in [1_usize..4, 1_usize..9],
        side in prop::sample::select(vec![24, 16384]),
    ) {
        let sizes = sizes.map(|size| if is_aligned { size.next_multiple_of(4).min(36) } else { size });
        for body in BODIES {
            let flags = format!("--block {}x{} --max-texture-size {side}", block[0], block[1]);
            prop_assert!(assert_same(&Folder::with(program(body, sizes)), &flags), "{body}");
        }
    }
}

/// Each adds to `s`, and leaves in `k` what the output must show. `TERM` depends on `k`.
const SPELLINGS: [&str; 12] = [
    "for (int k = 0; k < INNER; k = k + 1) s += TERM;",
    "for (int k = INNER; 0 <= k; k = k - 2) s += TERM;",
    "for (int k = c; c + 21 > k; k = 3 + k) s += TERM;",
    "for (k = 2; k < INNER; k += 4) s += TERM;",
    "for (k = 5; k < 5; k++) s += TERM;",
    "for (k = k + 1; k < INNER; k++) { if (getX(r, k) > 4.0) continue; s += TERM; }",
    "for (k = 0; k < int(getX(0, 0)) + 3; k++) s += TERM;",
    "for (int p = 3, k = 0; k < INNER; p += k, k++, p -= k / 2) { if (k == c) continue; s += TERM + float(p); }",
    "while (k < INNER) { s += TERM; k++; }",
    "while (INNER >= k) { s += TERM; k += 2; s -= float(k); }",
    "for (int i = 0; i < 11; i++) { for (k = i; k < i + 3; k++) s += TERM; s += float(k); }",
    "if (c > r) for (k = 0; k != 20; k += 2) s += TERM;",
];

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn a_counting_loop_is_optimised_however_it_is_spelt() {
    for spelling in SPELLINGS {
        let looped = spelling.replace("TERM", "getX(r, k) * getY(k, c)");
        let body = format!("float s; int k = 1; {looped} setOutput(64.0 * s + float(k));");
        assert!(assert_same(&Folder::with(program(&body, [5, 27, 7])), "--block 2x3"), "{spelling}");
    }
}

/// A workgroup has loads to share in each. `b` is the output's batch.
const SHARING: [&str; 6] = [
    "float s; for (int k = 0; k < INNER; k++) s += getX(r + b, k) * getY(k, c); setOutput(s);",
    "float s; for (int k = INNER + 3; k > -4; k--) s = mod(2.0 * s + getX(r, k) - getY(k, c), 1021.0); setOutput(s);",
    "float s; for (int i = 0; i < 3; i++) for (int k = 0; k < INNER; k++) s += getX(r + i, k) * getY(k, c - b); setOutput(s);",
    "float s, t; for (int k = 0; k < INNER; k++) s += getX(r, k); for (int k = 0; k < INNER; k++) t += s * getY(k, c); setOutput(t);",
    "float s; for (int k = 0; k < INNER; k++) s += getY(int(getX(r, k)), c); setOutput(s);",
    "float s; if (c > r) for (int k = 0; k < INNER; k++) s += getY(k, c); for (int k = 0; k < INNER; k++) s += getX(r, k); setOutput(s);",
];

fn batched(body: &str, sizes @ [rows, _, columns]: [usize; 3], schedule: Value) -> Folder {
    let mut program = program(body, sizes);
    program["userCode"] =
        format!("void main() {{ ivec3 o = getOutputCoords(); int b = o.x, r = o.y, c = o.z; {body} }}").into();
    (program["outputShape"], program["schedule"]) = (json!([2, rows, columns]), schedule);
    Folder::with(program)
}

proptest! {
    #![proptest_config(seeded(3))]

    #[test]
    #[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
    fn tiles_give_the_same_numbers_on_any_shape(
        sizes in [9_usize..24, 34_usize..60, 9_usize..24],
        is_aligned: bool,
        block in [2_usize..5, 2_usize..5],
        workgroup in [2_usize..5, 2_usize..5],
    ) {
        let sizes = sizes.map(|size| if is_aligned { size.next_multiple_of(4) } else { size });
        for (number, body) in SHARING.into_iter().enumerate() {
            let folder = batched(body, sizes, json!({"block": block, "workgroup": workgroup, "unroll": 8, "tiles": true}));
            prop_assert!(assert_same(&folder, "--target webgl2"), "{body}");
            // A clamped index is no sum, and the second has no other.
            prop_assert!(number == 1 || account(&folder, "--target webgl2").contains("\"tiles\""), "{body}");
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn a_tile_of_a_few_quads_keeps_every_invocations_store() {
    let body = "float s; for (int k = 0; k < 16; k++) s += getX(r, k); setOutput(s);";
    for workgroup in [[2, 1], [4, 1], [2, 2]] {
        let folder =
            batched(body, [8, 16, 8], json!({"block": [2, 2], "workgroup": workgroup, "unroll": 4, "tiles": true}));
        assert!(assert_same(&folder, "--target webgl2") && account(&folder, "--target webgl2").contains("\"tiles\""));
    }
}

#[test]
fn no_barrier_stands_where_an_invocation_might_not_come() {
    let product = "for (int k = 0; k < INNER; k++) s += getX(r, k) * getY(k, c);";
    for (around, has_tiles) in [("", true), ("if (r > 9)", false), ("for (int i = 0; i < int(getX(0, 0)); i++)", false)]
    {
        let folder = batched(&format!("float s; {around} {product} setOutput(s);"), [64; 3], Value::Null);
        let wgsl = folder.glc("build p.json --emit wgsl --block 4x4 --tiles").expect(0).stdout;
        assert_eq!(wgsl.contains("workgroupBarrier"), has_tiles, "{around}");
        assert_eq!(account(&folder, "--block 4x4 --tiles").contains("no tiles"), !has_tiles, "{around}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn generated_programs_keep_their_numbers() {
    let programs =
        (0..10).flat_map(|seed| [Language::Essl100, Language::Essl300].map(|it| generator::program(seed, it)));
    let folders = programs.map(Folder::with).filter(|folder| account(folder, "--block 2x3").starts_with("optimised"));
    assert!(folders.filter(|folder| assert_same(folder, "--block 2x3")).count() >= 4);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn a_vector_that_lies_outside_its_input_gives_the_nearest_float() {
    let code = "void main() { ivec3 c = getOutputCoords(); setOutput(getX(c.x, 3 * c.y - 5, c.z)); }";
    let more = json!({"outputShape": [2, 5, 8], "inputs": {"x": {"shape": [2, 3, 8], "range": {"start": 1}}}});
    let folder = Folder::with(kernel(code, more));
    assert!(assert_same(&folder, "--block 4") && account(&folder, "--block 4").contains("`x`"));
}

#[test]
fn a_product_shares_its_loads_and_needs_no_clamp() {
    let folder = Folder::with(program(BODIES[0], [2048; 3]));
    let wgsl = |flags: &str| folder.glc(&format!("build p.json --emit wgsl{flags}")).expect(0).stdout;
    // Four trips of an 8x8 block take 16 vectors, where its 256 products would take 512 floats.
    assert_eq!(wgsl(" --block 8x8").matches("Data[").count(), 16 + 16);
    // With tiles, sixteen trips take 4.
    assert_eq!(wgsl("").matches("Data[").count(), 4 + 16);
    assert!(
        !wgsl(" --block 8x8").contains("min(") && wgsl(" --no-optimize").contains("var<storage> glc_xData: array<f32>")
    );
    assert!(account(&folder, "--target webgl2").contains("with vectors for `x`, `y` and `output`"));
}

#[test]
fn a_software_renderer_gets_a_small_block_or_the_plain_shader() {
    let on_software = |body| {
        let ran = Folder::with(program(body, [512; 3])).glc("inspect p.json --engine compute --format json").expect(0);
        ran.objects("steps")[0]["steps"][0]["softwareOptimization"].as_str().unwrap().to_owned()
    };
    assert!(on_software(BODIES[0]).contains(r#"{"block": [4, 4], "workgroup": [32, 1], "unroll": 1}"#));
    let unshared = "float s; for (int k = 0; k < 99; k++) s += getX(5 * r + c, 7 * c + 64 * k); setOutput(s);";
    assert!(on_software(unshared).ends_with("its outputs share too few loads"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn a_loop_that_llvmpipe_would_cut_short_is_unrolled_there() {
    let body = "float s; for (int k = 0; k < 70001; k++) s += getX(r, k & 7); setOutput(s);";
    assert!(assert_same(&Folder::with(program(body, [8; 3])), "--target webgl2"));
}

#[test]
fn a_vector_is_loaded_once_for_its_four_outputs() {
    let input = json!({"shape": [4, 128, 128, 64], "random": {"seed": 1}});
    let more = json!({"outputShape": input["shape"], "inputs": {"x": input}});
    let folder = Folder::with(kernel("void main() { setOutput(getXAtOutCoords()); }", more));
    assert_eq!(folder.glc("build p.json --emit wgsl --block 4").expect(0).stdout.matches("glc_xData[").count(), 1);
}

/// NVIDIA's driver reads 0 there.
#[test]
fn no_index_starts_with_a_negation() {
    let more = json!({"outputShape": [9], "inputs": {"x": {"shape": [9], "range": {"start": 1}}}});
    let folder = Folder::with(kernel("void main() { setOutput(getX(-getOutputCoords() + 8)); }", more));
    let wgsl = folder.glc("build p.json --emit wgsl --block 1").expect(0).stdout;
    assert!(wgsl.contains("(8i - ") && !wgsl.contains("-1i"), "{wgsl}");
}

/// NVIDIA's compiler would stall on it.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn a_driver_cannot_work_out_an_index_into_a_long_buffer() {
    for (body, first, is_hidden) in [
        ("s = getX(c) + getX(99999);", 99999.0, true),
        ("for (int k = 0; k < 100; k++) s = max(s, getX(1000 * k)); s += float(c);", 99000.0, true),
        ("for (int k = 0; k < 100; k++) s = max(s, getX(1000 * k + c));", 99000.0, false),
    ] {
        for flag in ["--no-optimize", "--block=1"] {
            let code = format!("void main() {{ int c = getOutputCoords(); float s; {body} setOutput(s); }}");
            let folder = Folder::with(kernel(&code, json!({"inputs": {"x": {"shape": [100_000], "range": {}}}})));
            let mut run = folder.command(&format!("run p.json --gpu llvmpipe --engine compute --format json {flag}"));
            let ran = Ran::from(run.env("MESA_SHADER_CAPTURE_PATH", &folder.path).output().unwrap()).expect(0);
            assert_eq!(ran.data(), [first, first + 1.0, first + 2.0], "{body} {flag}");
            let mut captured = std::fs::read_dir(&folder.path).unwrap().map(|file| file.unwrap().file_name());
            assert_eq!(captured.any(|name| folder.text(name.to_str().unwrap()).contains("zero]")), is_hidden, "{body}");
        }
    }
}

#[test]
fn short_loops_within_each_other_are_not_all_written_out() {
    let wgsl =
        Folder::with(program(BODIES[10], [64, 63, 63])).glc("build p.json --emit wgsl --block 1").expect(0).stdout;
    // The first trip of the outer loop, and the one that stands for the rest.
    assert_eq!(wgsl.matches("glc_xData[").count(), 2 * 7);
}

#[test]
fn what_stands_in_the_way_is_named() {
    for (body, obstacle) in [
        ("for (int k = 0; k < 99; k++) { if (getX(r, k) > 4.0) break; setOutput(float(k)); }", "a loop can end early"),
        ("for (int k = 0; k < c; k++) setOutput(getX(r, k));", "a loop's length differs between outputs"),
        ("int n = 40; for (int k = 0; k < n; k++) { n--; setOutput(getX(r, k)); }", "to a fixed bound"),
        ("for (int k = 0; k != 9; k += 2) setOutput(getX(r, k));", "to a fixed bound"),
        ("for (int k = 9; k != 0; k++) setOutput(getX(r, k));", "to a fixed bound"),
        ("int k; while (k < 40) { if (k == c) { k += 2; continue; } k++; } setOutput(float(k));", "to a fixed bound"),
        ("int k; while (k < 40) { if (getX(r, k) > 4.0) k++; k++; } setOutput(float(k));", "to a fixed bound"),
        ("int k; for (k = 0; k < 20 + k / 2; k++) setOutput(getX(r, k));", "to a fixed bound"),
        ("switch (c) { case 1: setOutput(1.0); }", "it has a `switch`"),
    ] {
        assert!(account(&Folder::with(program(body, [8; 3])), "--block 2x2").ends_with(obstacle), "{body}");
    }
}

#[test]
fn a_block_that_does_nothing_is_a_warning() {
    let folder = Folder::with(program(BODIES[4], [8; 3]));
    for (command, is_idle) in [
        ("run p.json", true),
        ("run p.json --engine compute", false),
        ("inspect p.json", true),
        ("build p.json", true),
        ("build p.json --emit frag,wgsl", false),
        ("build p.json --emit frag,wgsl --engine compute", true),
        ("build p.json --emit wgsl --engine compute", false),
    ] {
        let warns = |flag| folder.glc(&format!("{command}{flag}")).expect(0).stderr.contains("`--block` does nothing");
        assert_eq!([warns(" --block 2x2"), warns("")], [is_idle, false], "{command}");
    }
}

#[test]
fn a_faulty_schedule_is_only_a_warning() {
    for schedule in [json!("daily"), json!({"block": [64, 64]}), json!({"block": [2], "workgroup": [512, 1]})] {
        let folder = Folder::with(kernel("void main() { setOutput(getX(0)); }", json!({"schedule": schedule})));
        assert_eq!(folder.glc("check p.json --format json").expect(0).codes(), ["invalid-value"], "{schedule}");
        assert!(folder.glc("check p.json").stderr.contains("no part of this schedule is used"), "{schedule}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn tuning_records_its_winner_and_keeps_the_rest_of_the_file() {
    let text = program(BODIES[4], [8, 12, 8]).to_string().replacen('{', "{ // mine\n", 1);
    let folder = Folder::with(&text);
    let found =
        folder.glc("tune p.json --gpu llvmpipe --blocks 2 --runs 1 --format json").expect(0).objects("tried").remove(0);
    assert!(found["tried"].as_array().unwrap().iter().all(|tried| tried["ms"].is_number()), "{found}");
    assert!(folder.text("p.json").starts_with(&format!("{}, \"schedule\": ", text.strip_suffix('}').unwrap())));
    let recorded = match &found["schedule"] {
        Value::Null => "the plain shader was asked for".to_owned(),
        schedule => format!("\"workgroup\": [{}, {}]", schedule["workgroup"][0], schedule["workgroup"][1]),
    };
    assert!(account(&folder, "--target webgl2").contains(&recorded));
    folder.glc("tune p.json --gpu reference").expect(3);
}
