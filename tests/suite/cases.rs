//! Each line of `tests/cases/*/expect.jsonl`. The verdicts and their lines are Chromium's.

use serde_json::Value;

use crate::support::{Folder, kernel, numbers};

fn run_folder(name: &str) {
    let folder = Folder::at(format!("tests/cases/{name}"));
    let lines = folder.text("expect.jsonl");
    assert!(!lines.is_empty());
    for wanted in lines.lines().map(|line| line.parse::<Value>().unwrap()) {
        let words = |key: &str| wanted[key].as_array().into_iter().flatten().map(|word| word.as_str().unwrap());
        let arguments: Vec<_> = words("args").chain([wanted["file"].as_str().unwrap(), "--format", "json"]).collect();
        let ran = folder.glc(&arguments.join(" "));
        let context = format!("{wanted}\n{}{}", ran.stdout, ran.stderr);
        assert_eq!(ran.status.map(i64::from), wanted["exit"].as_i64(), "{context}");

        let diagnostics = ran.objects("severity");
        assert!(wanted["quiet"].is_null() || diagnostics.is_empty(), "{context}");
        if wanted["exit"] != 0 || !wanted["code"].is_null() {
            let is_meant = |found: &&Value| {
                if wanted["code"].is_null() { found["severity"] == "error" } else { found["code"] == wanted["code"] }
            };
            let first = diagnostics.iter().find(is_meant).expect(&context);
            assert!(wanted["codeLine"].is_null() || first["codeLine"] == wanted["codeLine"], "{context}");
            let at = format!("{}:{}", first["file"].as_str().unwrap_or_default(), first["line"]);
            assert!(wanted["at"].as_str().is_none_or(|wanted| at.ends_with(wanted)), "{context}");
            let said = format!("{} {}", first["message"], first["help"]);
            assert!(words("says").all(|pattern| regex::Regex::new(pattern).unwrap().is_match(&said)), "{context}");
        }
        if !wanted["data"].is_null() {
            let (got, expected, rtol) = (ran.data(), numbers(&wanted["data"]), wanted["rtol"].as_f64().unwrap_or(2e-7));
            let atol = wanted["atol"].as_f64().unwrap_or(0.0);
            let is_close = |(a, b): (&f64, &f64)| {
                a == b || (a.is_nan() && b.is_nan()) || (b.is_finite() && (a - b).abs() <= atol + rtol * b.abs())
            };
            assert!(got.len() == expected.len() && got.iter().zip(&expected).all(is_close), "{context}");
        }
    }
}

#[test]
fn running() {
    run_folder("running");
}

#[test]
fn verdicts() {
    run_folder("verdicts");
}

#[test]
fn input_and_diagnostics() {
    run_folder("input");
    run_folder("diagnostics");
}

#[test]
fn devices_pipelines_and_sanitizer() {
    ["devices", "pipelines", "sanitizer"].into_iter().for_each(run_folder);
}

#[test]
fn arithmetic() {
    run_folder("arithmetic");
}

#[test]
fn shaders() {
    run_folder("shaders");
}

#[test]
fn the_traps_are_closed_on_llvmpipe_and_in_compute_shaders() {
    let folder = Folder::at("tests/cases/running");
    for flags in ["--gpu llvmpipe", "--gpu llvmpipe --target webgl1", "--gpu llvmpipe --engine compute"] {
        let data = |file: &str| folder.data(&format!("{file}.json {flags}"));
        assert_eq!(data("long_loop"), [300000.0], "{flags}");
        assert_eq!(data("isnan_isinf"), [0.0, 1.0, 2.0, 0.0, 2.0], "{flags}");
        assert_eq!(data("locals_start_at_zero"), [1.0, 2.0, 3.0, 4.0, 5.0], "{flags}");
        assert_eq!(data("unwritten_is_zero"), [9.0, 9.0, 0.0, 0.0, 0.0], "{flags}");
        assert_eq!(data("full_precision"), [0.656, 1234.567, -0.1, 70000.5, 3e-7], "{flags}");
        assert_eq!(data("edge_clamps"), [2.0, 3.0, 3.0, 5.0, 6.0, 6.0], "{flags}");
    }
}

#[test]
fn atan_is_zero_at_the_origin_as_in_a_browser() {
    let code = "void main() { vec2 v = vec2(getX(0) - 1.0, 1); setOutput(atan(v, v).x + atan(v.x, v.x) + atan(v.x) + float(atan(v, -v).y > 2.0)); }";
    for flags in ["--gpu softpipe", "--gpu llvmpipe --target webgl1", "--engine compute", "--gpu reference"] {
        assert_eq!(Folder::with(kernel(code, Value::Null)).data(&format!("p.json {flags}")), [1.0; 3]);
    }
}

/// Each pair is the nearest that Chromium 156 accepts, and what it rejects on the second line.
#[test]
fn rules_that_only_newer_browsers_have() {
    let list = |count: usize, end: &str| (0..count).map(|n| format!("int a{n}")).collect::<Vec<_>>().join(end);
    let parameters = |count| format!("void f({}) {{}}", list(count, ","));
    let fields = |count| format!("struct S {{ {}; }};", list(count, ";"));
    let indexing = |index: &str| format!("void f() {{ vec2 v; for (int i = 0; i < 2; i++) v[{index}] = 1.0; }}");
    let with_sampler =
        |code: &str| format!("struct S {{ sampler2D s; float k; }}; struct T {{ S s; }}; uniform S u; {code}");
    for (target, accepted, rejected) in [
        ("webgl1", indexing("int(min(float(i), 1.0))"), indexing("imod(i, 2)")),
        ("webgl1", "invariant gl_FragCoord;".into(), "invariant resultUV;".into()),
        ("webgl2", "vec3 a[5461];".into(), "vec3 a[5462];".into()),
        ("webgl2", "struct S { mat3 m[1820]; } s;".into(), "struct S { mat3 m[1821]; } s;".into()),
        ("webgl2", "void f(float a[16384]);".into(), "void f(float a[16384]) {}".into()),
        (
            "webgl2",
            "void f() { while (true) { if (false) break; } }".into(),
            "void f() { while (true) discard; }".into(),
        ),
        (
            "webgl2",
            "void f() { for (;;) return; }".into(),
            "void f(int n) { for (;;) switch (n) { case 0: break; } }".into(),
        ),
        (
            "webgl2",
            "void f() { bool b = true; while (b); b = false; }".into(),
            "bool b = true; void f() { while (b); }".into(),
        ),
        ("webgl2", parameters(255), parameters(256)),
        ("webgl2", fields(1100), fields(16384)),
        ("webgl2", "flat in float a;".into(), "flat float a;".into()),
        ("webgl2", with_sampler("float f() { return (1, u.k); }"), with_sampler("float f() { return (1, u).k; }")),
        ("webgl2", "float f() { return gl_DepthRange.far; }".into(), "gl_DepthRangeParameters range;".into()),
        ("webgl2", with_sampler(""), with_sampler("void f() { T(u); }")),
    ] {
        let check = |line: &str| {
            let program = kernel(&format!("void main() {{ setOutput(1.0); }}\n{line}"), Value::Null);
            Folder::with(program).glc(&format!("check p.json --format json --target {target}"))
        };
        check(&accepted).expect(0);
        assert_eq!(check(&rejected).expect(1).objects("severity")[0]["codeLine"], 2, "{rejected:.80}");
    }
}

#[test]
fn built_in_variables_work_and_frag_data_is_warned_of() {
    let code = "void main() { gl_FragData[0] = vec4(gl_DepthRange.far); }";
    let ran = Folder::with(kernel(code, Value::Null)).glc("run p.json --target webgl1 --format json").expect(0);
    assert_eq!((ran.data(), ran.codes()), (vec![1.0; 3], vec!["tfjs-difference".to_owned()]));
}

#[test]
fn an_endless_loop_times_out_even_if_it_computes_nothing() {
    for (endless, flags) in [
        ("while (getX(0) > 0.0) {}", "--gpu softpipe"),
        ("do; while (getX(0) > 0.0);", "--gpu llvmpipe"),
        ("for (; getX(0) > 0.0;);", "--engine compute"),
        ("do {} while (true);", "--gpu reference"),
    ] {
        let folder = Folder::with(kernel(&format!("void main() {{ {endless} setOutput(1.0); }}"), Value::Null));
        let ran = folder.glc(&format!("run p.json --timeout 1 --format json --allow endless-loop {flags}"));
        assert_eq!(ran.expect(3).codes(), ["timeout"]);
    }
}

#[test]
fn a_loop_that_is_cut_short_cannot_hide_behind_discard() {
    let code = "void main() { float s; for (int i = 0; i < 70000; i++) s += getX(0); if (s < 70000.0) discard; setOutput(s); }";
    assert_eq!(Folder::with(kernel(code, Value::Null)).data("p.json --gpu llvmpipe"), [70000.0; 3]);
}

/// It is not among `tests/programs`, since Chromium's software renderer crashes on it.
#[test]
fn parts_of_swizzles_behind_commas_and_regrouped_matrices() {
    for engine in ["fragment", "compute"] {
        let arguments = format!("test regrouping.json --gpu reference,llvmpipe --engine {engine}");
        assert_eq!(Folder::at("tests/cases/running").glc(&arguments).expect(0).last_line(), "1 passed, 0 failed");
    }
}

#[test]
fn a_compute_shader_refuses_an_invariant_place_in_its_own_words() {
    let ran =
        Folder::at("tests/cases/running").glc("check webgl1_only.json --target webgl1 --engine compute --format json");
    assert!(ran.expect(1).codes().contains(&"unsupported-construct".to_owned()));
}
