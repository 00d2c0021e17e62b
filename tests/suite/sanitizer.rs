//! The sanitizer and the tracer.

use serde_json::{Value, json};

use crate::support::{Folder, kernel};

/// `severity line: message` of each finding, which must be the same on both targets.
fn findings(program: &Value) -> Vec<String> {
    let [first, second] = ["webgl2", "webgl1"].map(|target| {
        let ran = Folder::with(program)
            .glc(&format!("run p.json --sanitize --format json --target {target} --gpu reference"));
        let describe = |found: &Value| {
            format!(
                "{} {}: {}",
                found["severity"].as_str().unwrap(),
                found["codeLine"],
                found["message"].as_str().unwrap()
            )
        };
        ran.objects("severity").iter().map(describe).collect::<Vec<_>>()
    });
    assert_eq!(first, second);
    first
}

#[test]
fn a_read_that_max_or_min_hides_is_an_error_inside_macros_and_functions() {
    for function in ["max", "min"] {
        let code = format!(
            "#define NEXT(i) getX((i) + 1)\nfloat pick(int i) {{\n return {function}(getX(i), NEXT(i));\n}}\nvoid main() {{ setOutput(pick(getOutputCoords())); }}"
        );
        assert_eq!(
            findings(&kernel(&code, Value::Null)),
            ["error 3: output [2] read `x[3]`, but `x` has shape [3]; 1 output is affected"]
        );
    }
}

#[test]
fn an_unwritten_output_is_reported_at_main_and_not_at_a_name_that_ends_so() {
    let code =
        "bool domain(int i) { return i > 0; }\nvoid main() { if (domain(getOutputCoords())) setOutput(getX(0)); }";
    let found = findings(&kernel(code, Value::Null));
    assert!(matches!(found.as_slice(), [only] if only.starts_with("error 2: ")), "{found:?}");
}

#[test]
fn each_axis_is_checked_but_an_unpacked_one_of_size_one() {
    let reading = |arguments: &str| {
        findings(&kernel(
            &format!("void main() {{ setOutput(getX({arguments})); }}"),
            json!({"inputs": {"x": {"shape": [2, 1, 2], "fill": 1}}}),
        ))
    };
    assert_eq!(reading("0, 7, 1"), [""; 0]);
    assert_eq!(
        reading("0, 2"),
        ["error 1: output [0] read `x[0, 0, 2]`, but `x` has shape [2, 1, 2]; 3 outputs are affected"]
    );
}

#[test]
fn padding_lanes_raise_no_alarm_but_real_lanes_do() {
    let packed = |data: Value| {
        let code = "void main() { setOutput(min(abs(log(getXAtOutCoords())), 0.0)); }";
        findings(&kernel(
            code,
            json!({"packedInputs": true, "packedOutput": true, "outputShape": [1, 3], "inputs": {"x": [data]}}),
        ))
    };
    assert_eq!(packed(json!([1, 2, 3])), [""; 0]);
    let wanted = "warning 1: output [0, 1] computed `log(0)`, which is undefined for a number that is not positive; 2 outputs are affected";
    assert_eq!(packed(json!([1, 0, 0])), [wanted]);
}

#[test]
fn a_read_that_mix_gives_no_weight_is_harmless() {
    let code = "void main() { int i = getOutputCoords(); setOutput(mix(getX(i + 1), 1.0, float(i == 2))); }";
    assert!(matches!(&findings(&kernel(code, Value::Null))[..], [only] if only.starts_with("warning")));
}

#[test]
fn undefined_operations_are_found() {
    let found = |statements: &str| {
        let code = format!(
            "void main() {{ float v = getXAtOutCoords(); int i = int(v); {statements}; setOutput(float(i)); }}"
        );
        let ran = Folder::with(kernel(&code, Value::Null))
            .glc("run p.json --sanitize --format json --gpu reference")
            .expect(0);
        Vec::from_iter(ran.objects("severity").iter().map(|found| found["message"].as_str().unwrap().to_owned()))
    };
    for (statements, start) in [
        ("i = ((i - 2)) % (3)", "output [0] computed `-1 % 3`, which is undefined for a negative number; 1 output"),
        ("ivec2 w = ivec2(i, 2 - i); w %= 2; i = w.y", "output [2] computed `-1 %= 2`"),
        ("i = 1 << 11 * i", "output [2] computed `1 << 33`"),
        ("i >>= i - 2", "output [0] computed `1 >>= -1`"),
        ("i = int(v * 1e9)", "output [2] computed `int(3e9)`, which is undefined for a number that does not fit"),
        ("i = ivec2(vec2(1, NAN * v)).y & 1", "output [0] computed `ivec2(NaN)`"),
        ("v = pow(v - 1.0, 0.0)", "output [0] computed `pow(0, 0)`"),
        ("v = smoothstep(v, 3.0, 1.0)", "output [2] computed `smoothstep(3, 3, 1)`"),
        ("i = ivec4(1, mat2(v, 1e9 * v, 0, 0)).z", "output [2] computed `ivec4(3e9)`"),
        ("for (int k = 0; k < 1; k++) do i >>= 32 * int(i == 2); while (false)", "output [1] computed `2 >>= 32`"),
        ("i = int(uint(v - 2.0))", "output [0] computed `uint(-1)`"),
    ] {
        assert!(matches!(&found(statements)[..], [only] if only.starts_with(start)), "{:?}", found(statements));
    }
    assert_eq!(found("i += 9; i %= 10; i = 8 / ++i << 2; i = int(uint(i) % 3u)"), [""; 0]);
}

#[test]
fn side_effects_happen_once() {
    let code = "void main() { int i = -1; float a = getX(++i); float b = sqrt(getX(++i) + 2.0); setOutput(a + b + getX(++i) + float(6 / i++) + float(i)); }";
    assert_eq!(findings(&kernel(code, Value::Null)), [""; 0]);
    let trace = Folder::with(kernel(code, Value::Null)).glc("run p.json --trace 0 --format json").expect(0);
    let events = trace.objects("events").remove(0);
    assert_eq!(events["events"].as_array().unwrap().last().unwrap()["value"], json!([12.0]));
    assert_eq!(trace.data(), [12.0; 3]);
}

#[test]
fn direct_writes_count_and_discard_does_not() {
    let code = "void write(out vec4 to) { to = vec4(1); }\nvoid leave() { discard; }\nvoid main() { write(outputColor); if (getOutputCoords() == 1) leave(); }";
    let ran = Folder::with(kernel(code, Value::Null)).glc("run p.json --sanitize --format json").expect(1);
    assert_eq!(ran.objects("severity")[0]["message"], "output [1] was never written; 1 output is affected");
    assert_eq!(ran.data(), [1.0, 0.0, 1.0]);
}

#[test]
fn an_infinity_is_traced_to_the_statement_pass_and_repeat_that_made_it() {
    let pass = |name: &str, from: &str, code: &str| json!({"name": name, "variableNames": ["x"], "outputShape": [2], "bind": {"x": from}, "userCode": code});
    let mut square = pass("square", "x", "void main() {\n float v = getXAtOutCoords();\n v *= v;\n setOutput(v);\n}");
    (square["repeat"], square["feedback"]) = (9.into(), "x".into());
    let program = json!({"inputs": {"x": [1, 10]}, "passes": [square, pass("copy", "square", crate::support::COPY)]});
    assert_eq!(
        findings(&program),
        ["warning 3: output [1] is Infinity, and it first appeared here; 1 output is not finite"]
    );
    assert!(Folder::with(program).glc("run p.json --sanitize").stderr.contains("pass `square`, at repeat 6 of 9"));
}

#[test]
fn a_trace_keeps_large_integers_and_structs_and_stops_at_its_limit() {
    let code = "struct S { int a; bool b; };\nvoid main() {\n S s = S(-2147483647, true);\n for (int i = 0; i < 500; i++) s.a++;\n setOutput(0.0);\n}";
    let trace = Folder::with(kernel(code, Value::Null))
        .glc("run p.json --trace 2 --trace-limit 3 --format json")
        .expect(0)
        .objects("events")
        .remove(0);
    let events: Vec<_> = trace["events"]
        .as_array()
        .unwrap()
        .iter()
        .map(|event| json!([event["codeLine"], event["name"], event["value"]]))
        .collect();
    assert_eq!(events, [json!([3, "s", [-2147483647, 1]]), json!([4, "i", [0]]), json!([4, "s.a", [-2147483646]])]);
    assert_eq!(trace["total"], 1003);
}

/// `severity[code] line` of each finding.
fn places(program: &Value, flags: &str) -> Vec<String> {
    let ran = Folder::with(program).glc(&format!("run p.json --sanitize --format json --gpu reference {flags}"));
    let found = ran.objects("severity");
    assert_eq!(ran.status, Some(found.iter().any(|found| found["severity"] == "error").into()), "{}", ran.stderr);
    let place = |found: &Value| format!("{}[{}] {}", found["severity"], found["code"], found["codeLine"]);
    found.iter().map(|found| place(found).replace('"', "")).collect()
}

#[test]
fn an_out_parameter_must_be_written_before_it_is_read() {
    let calling = |function: &str| {
        let main = "void main() { vec2 s = vec2(10); f(getXAtOutCoords(), s); setOutput(s.x); }";
        findings(&kernel(&format!("{function}\n{main}"), Value::Null))
    };
    assert_eq!(
        calling("void f(float v, out vec2 s) {\n if (v < 2.0) s.x = 0.0;\n s.x += v;\n}"),
        ["warning 3: output [1] read the `out` parameter `s` before it was written; 2 outputs are affected"]
    );
    assert_eq!(calling("void f(float v, out vec2 s) { s.x = v; s.x += s.y; }").len(), 1);
    assert_eq!(calling("void f(float v, out vec2 s) { s.x = v; s.y = s.x; }"), [""; 0]);
    assert_eq!(calling("void f(float v, inout vec2 s) { s.x += v; }"), [""; 0]);
}

#[test]
fn normalizing_zero_and_rounding_past_an_int_are_found_even_if_the_result_hides_them() {
    let of = |expression: &str| {
        let code = format!("void main() {{ float v = getXAtOutCoords() - 1.0;\n setOutput(float({expression})); }}");
        findings(&kernel(&code, Value::Null))
    };
    assert_eq!(
        of("normalize(vec2(v, 2.0 * v)).y > 0.5"),
        [
            "warning 2: output [0] computed `normalize(vec2(0, 0))`, which is undefined for a vector of length 0; 1 output is affected"
        ]
    );
    assert_eq!(of("v != 0.0 && normalize(vec2(v, 2.0 * v)).y > 0.5"), [""; 0]);
    assert_eq!(
        of("round(v * 2e9) > 0"),
        [
            "warning 2: output [2] computed `round(4e9)`, which is undefined for a number that does not fit an `int`; 1 output is affected"
        ]
    );
    assert_eq!(of("round(v * 1e9) > 0"), [""; 0]);
}

#[test]
fn a_derivative_needs_its_whole_quad() {
    let with = |statements: &str| {
        let code = format!(
            "void main() {{ float v = getXAtOutCoords(), slope; setOutput(0.0);\n{statements}\nsetOutput(slope); }}"
        );
        let more = json!({"outputShape": [2, 4], "inputs": {"x": [[1, 2, 5, 6], [3, 4, 7, 8]]}});
        places(&kernel(&code, more), "--target webgl2")
    };
    assert_eq!(with("if (v > 7.0) return;\nslope = dFdx(v);"), ["warning[undefined-math] 3"]);
    assert_eq!(with("for (float i = 0.0; i < v; i++) slope += fwidth(v);"), ["warning[undefined-math] 2"]);
    assert_eq!(with("slope = dFdx(v);\nif (v > 7.0) return;"), [""; 0]);
    assert_eq!(with("if (v > 4.0) slope = dFdy(v);"), [""; 0]);
}

#[test]
fn a_packed_output_must_have_zeros_in_its_padding() {
    let writing = |value: &str, shape: [usize; 2]| {
        let code = format!("void main() {{ ivec2 c = getOutputCoords();\n setOutput({value}); }}");
        findings(&json!({"userCode": code, "packedOutput": true, "outputShape": shape}))
    };
    assert_eq!(
        writing("vec4(5)", [2, 3]),
        ["warning 2: the block at [0, 2] has 5 in lane `y`, which is padding; 2 such lanes in all"]
    );
    assert_eq!(writing("5.0 * vec2(1, c.y < 2).xyxy", [2, 3]), [""; 0]);
    assert_eq!(writing("vec4(5)", [2, 4]), [""; 0]);
}

#[test]
fn a_result_must_not_depend_on_an_inputs_padding() {
    let summing = |last: &str| {
        let code =
            format!("void main() {{\n vec2 a = getX(0, 0).xy, b = {last};\n setOutput(dot(a, a) + dot(b, b));\n}}");
        findings(&kernel(&code, json!({"packedInputs": true, "outputShape": [1], "inputs": {"x": [[1, 2, 3]]}})))
    };
    assert_eq!(summing("getX(0, 2).xy"), ["warning 2: output [0] depends on the padding of `x`; 1 output is affected"]);
    assert_eq!(summing("vec2(getX(0, 2).x, 0)"), [""; 0]);
}

#[test]
fn padding_that_one_pass_leaves_and_the_next_takes_in_is_found_in_both() {
    let program = Folder::at("tests/programs").text("padding.json").replace("glc-allow", "");
    let ran = Folder::with(program).glc("test p.json --sanitize --target webgl2 --format json").expect(0);
    let passes = ran.objects("severity").into_iter().map(|found| json!([found["code"], found["help"][1]]));
    let wanted = ["plus", "blocks"].map(|pass| json!(["dirty-padding", format!("this was in the pass `{pass}`")]));
    assert_eq!(Vec::from_iter(passes), wanted);
}

#[test]
fn a_comment_waives_an_error_on_its_line_and_a_flag_only_warnings() {
    let reading = |comment: &str, flags: &str| {
        let code = format!(
            "void main() {{ int i = getOutputCoords();\n{comment}\n float a = getX(i - 1);\n float b = getX(i + 1);\n float unused = getX(i + 2);\n setOutput(a + b); }}"
        );
        places(&kernel(&code, Value::Null), flags)
    };
    let all = ["error[out-of-range-read] 3", "error[out-of-range-read] 4", "warning[out-of-range-read] 5"];
    assert_eq!(reading("// glc-allow: undefined-math", "--target webgl2"), all);
    assert_eq!(reading("// glc-allow: out-of-range-read", "--target webgl2"), all[1..]);
    assert_eq!(reading("", "-A out-of-range-read"), all[..2]);
}

#[test]
fn the_compute_engine_is_checked_and_traced_too() {
    let code = "void main() { int i = getOutputCoords();\n if (i > 0) setOutput(getX(i + 1) + vec2(1)[i]);\n}";
    let wanted = ["error[unwritten-output] 1", "error[out-of-range-read] 2", "error[out-of-range-index] 2"];
    for flags in ["--engine fragment", "--engine compute"] {
        assert_eq!(places(&kernel(code, Value::Null), flags), wanted, "{flags}");
    }
    let trace = |engine: &str| {
        let ran = Folder::with(kernel(code, Value::Null))
            .glc(&format!("run p.json --trace 1 --format json --engine {engine}"));
        ran.expect(0).objects("events").remove(0)
    };
    assert_eq!(trace("compute"), trace("fragment"));
}

#[test]
fn a_kernel_that_samples_directly_is_checked() {
    let sampling = |value: &str| {
        let code = format!("void main() {{ float v = texture(x, resultUV).r;\n setOutput(float({value} > 1.0)); }}");
        places(&kernel(&code, json!({"outputShape": [5], "inputs": {"x": [4, 3, 2, 1, 0]}})), "--target webgl2")
    };
    assert_eq!(sampling("log(v)"), ["warning[undefined-math] 2"]);
    assert_eq!(sampling("log(v + 1.0)"), [""; 0]);
}

#[test]
fn a_write_to_a_local_that_shadows_the_output_does_not_count() {
    let code = "void main() { vec4 outputColor; outputColor = vec4(getXAtOutCoords()); }";
    assert_eq!(places(&kernel(code, Value::Null), "-A no-output"), ["error[unwritten-output] 1"]);
}

#[test]
fn a_trace_shows_what_calls_return() {
    let code = "vec2 twice(float v) {\n if (v > 1.0) return vec2(v, 2.0 * v);\n return vec2(0);\n}\nvoid main() { setOutput(twice(1.0).x + twice(getXAtOutCoords()).y); }";
    let folder = Folder::with(kernel(code, Value::Null));
    let trace = folder.glc("run p.json --trace 2 --format json").expect(0).objects("events").remove(0);
    let returns = trace["events"].as_array().unwrap().iter().filter(|event| event["kind"] == "return");
    let returns = Vec::from_iter(returns.map(|event| json!([event["codeLine"], event["name"], event["value"]])));
    assert_eq!(returns, [json!([3, "twice", [0.0, 0.0]]), json!([2, "twice", [3.0, 6.0]])]);
    assert!(folder.glc("run p.json --trace 2").stdout.contains("twice returns vec2(3, 6)"));
}
