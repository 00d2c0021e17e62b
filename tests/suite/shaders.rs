//! Plain shaders: extensions, the preprocessor, and the limits that guard ANGLE. The verdicts are Chromium 156's.

use std::ops::Range;

use crate::support::{Folder, Ran};

const VERSION_300: &str = "#version 300 es\n";
const PRECISION: &str = "precision highp float;\n";

fn check(file: &str, text: &str, flags: &str) -> Ran {
    Folder::new().write(file, text).glc(format!("check {file} --format json {flags}").trim_end())
}

fn each(range: Range<usize>, text: impl Fn(usize) -> String) -> String {
    range.map(text).collect()
}

/// Structs `S0` and up, each with `width` fields of the one before.
fn nested(width: usize, levels: usize) -> String {
    each(0..levels, |level| {
        let ty = level.checked_sub(1).map_or("float".to_owned(), |inner| format!("S{inner}"));
        format!("struct S{level} {{ {} }};\n", each(0..width, |field| format!("{ty} f{field};")))
    })
}

#[test]
fn an_extension_works_once_it_is_asked_for() {
    for (extension, version, file, globals, body) in [
        ("ANGLE_multi_draw", "", "s.vert", "", "gl_Position = vec4(gl_DrawID);"),
        ("ANGLE_multi_draw", VERSION_300, "s.vert", "", "gl_Position = vec4(gl_DrawID);"),
        ("ANGLE_clip_cull_distance", VERSION_300, "s.vert", "", "gl_ClipDistance[1] = gl_CullDistance[0] = 1.0;"),
        ("ANGLE_clip_cull_distance", VERSION_300, "s.frag", "", "float d = gl_ClipDistance[gl_MaxClipDistances - 1];"),
        ("EXT_blend_func_extended", "", "s.frag", "", "gl_SecondaryFragColorEXT = vec4(1);"),
        ("EXT_blend_func_extended", VERSION_300, "s.frag", "layout(location = 0, index = 1) out vec4 o;", ""),
        ("NV_shader_noperspective_interpolation", VERSION_300, "s.frag", "noperspective in float a;", ""),
        ("OES_sample_variables", VERSION_300, "s.frag", "", "gl_SampleMask[0] = gl_SampleID;"),
        (
            "OES_shader_multisample_interpolation",
            VERSION_300,
            "s.frag",
            "sample in float a;",
            "interpolateAtSample(a, 0);",
        ),
        ("OVR_multiview2", VERSION_300, "s.vert", "layout(num_views = 2) in;", "gl_Position = vec4(gl_ViewID_OVR);"),
    ] {
        let code = format!("{PRECISION}{globals}\nvoid main() {{ {body} }}");
        check(file, &format!("{version}#extension GL_{extension} : require\n{code}"), "").expect(0);
        let refused = check(file, &format!("{version}{code}"), "").expect(1);
        assert!(!(refused.stdout + &refused.stderr).contains("GL_APPLE"), "{extension}");
    }
}

#[test]
fn clip_distances_need_a_size_for_an_index_that_varies() {
    let shader = |declaration: &str| {
        let main = "void main() { for (int i = 0; i < 2; i++) gl_ClipDistance[i] = 1.0; }";
        format!("{VERSION_300}#extension GL_ANGLE_clip_cull_distance : require\n{declaration}{main}")
    };
    check("s.vert", &shader("out highp float gl_ClipDistance[2];"), "").expect(0);
    check("s.vert", &shader(""), "").expect(1);
}

/// The branch that ANGLE takes shows as an error, and the one that glc takes as the lack of `no-output`.
#[test]
fn angle_and_the_lints_see_the_same_extension_macros() {
    let everywhere = "ANGLE_multi_draw EXT_blend_func_extended";
    let of_webgl1 = "EXT_draw_buffers EXT_frag_depth EXT_shader_texture_lod OES_standard_derivatives";
    let of_300 = "ANGLE_clip_cull_distance NV_shader_noperspective_interpolation OES_sample_variables \
                  OES_shader_multisample_interpolation OVR_multiview2";
    let nowhere = "APPLE_clip_distance ARB_texture_rectangle EXT_clip_cull_distance OVR_multiview";
    for (version, target, defined) in [("", "webgl1", of_webgl1), ("", "webgl2", ""), (VERSION_300, "webgl2", of_300)] {
        let tests = [everywhere, of_webgl1, of_300, nowhere].into_iter().flat_map(str::split_whitespace).map(|name| {
            let is_defined = defined.split_whitespace().chain(everywhere.split(' ')).any(|other| other == name);
            if is_defined { format!("GL_{name} == 1") } else { format!("!defined(GL_{name})") }
        });
        let test = tests.collect::<Vec<_>>().join(" && ");
        let text = format!("{version}void main() {{\n#if {test}\ngl_Position = vec4(0);\n#else\n#error\n#endif\n}}");
        assert_eq!(check("s.vert", &text, &format!("--target {target}")).expect(0).codes(), [""; 0], "{test}");
    }
}

#[test]
fn a_late_extension_may_enable_but_not_disable() {
    let shader = |behaviour: &str| {
        format!(
            "{PRECISION}#extension GL_OES_standard_derivatives : {behaviour}\nvoid main() {{ gl_FragColor = vec4(1); }}"
        )
    };
    assert_eq!(check("s.frag", &shader("enable // not disable"), "").expect(0).codes(), ["compiler-warning"]);
    assert_eq!(check("s.frag", &shader("disable"), "").expect(1).objects("severity")[0]["line"], 2);
    check("s.frag", &shader("enable"), "--target webgl2").expect(1);
}

#[test]
fn a_macro_may_open_a_call_that_names_it() {
    let text = "#define DROP(x)\n#define OPEN DROP((OPEN)\nvoid main() { gl_FragColor = vec4(1); OPEN) }";
    assert_eq!(check("s.frag", text, "").expect(0).codes(), [""; 0]);
}

#[test]
fn sizes_that_multiply_are_refused() {
    let arrays = |length: &str| {
        format!("struct A {{ float v; }}; struct B {{ A a[{length}]; }}; struct C {{ B b[{length}]; }}; C c[{length}];")
    };
    let long = "a".repeat(200_000);
    for code in [
        arrays("1000"),
        format!("const int M = 10, N = M * M; {}", arrays("N * int(10u)")),
        arrays("max(1000, 1)"),
        format!("const vec2 SIZE = vec2(40.0, 25.0); const float W = SIZE.x; {}", arrays("int(W * 25.0)")),
        nested(20, 4) + &"void f(S3 s);".repeat(70_000),
        arrays("1000") + "a syntax error",
        nested(300, 4),
        nested(2, 60),
        nested(1, 20_000),
        format!("uniform U {{ {} }} u[60000];", each(0..5000, |field| format!("float f{field};"))),
        format!("struct A {{ float v; }}; {}", each(0..20_000, |variable| format!("A[4000] a{variable};"))),
        format!("#define A {long}\n#define B {}\n{}", "A ".repeat(600), "B ".repeat(600)),
        format!("#define B(a) {}\nB(B({long}))", "a ".repeat(600)),
        format!("#else\n#define B(a) {}\n{}", "a;".repeat(1000), format!("B({long:.1000})").repeat(240)),
        format!("#else\n#define A {long}\n#define B {}\n{}", "A ".repeat(600), "B ".repeat(600)),
    ] {
        let ran = check("s.frag", &format!("{VERSION_300}{PRECISION}{code}\nvoid main() {{}}"), "");
        assert_eq!(ran.expect(1).codes(), ["limit-exceeded"], "{code:.200}");
    }
}

#[test]
fn large_structs_that_browsers_take_are_accepted() {
    let table = |name: usize| format!("const A t{name}[] = A[](A(1.0), A(2.0));");
    for code in [
        nested(11, 4) + "S3 s;",
        "struct L { vec4 a, b; }; const int N = 2048; uniform U { L lights[N]; };".to_owned(),
        "struct R { float w[max(1, 2)]; vec3 o; }; R rays[int(sqrt(16.0))];".to_owned(),
        format!("struct A {{ float v[4000]; }}; {}", each(0..200, |name| format!("void f{name}(A a, A b) {{}}"))),
        format!("struct A {{ float v; }}; {}", each(0..2000, table)),
        "struct A { float v[4000]; }; const int N = 900; void f() { const int N = 2; A a[N]; }".to_owned(),
    ] {
        check("s.frag", &format!("{VERSION_300}{PRECISION}{code}\nvoid main() {{}}"), "").expect(0);
    }
}

#[test]
fn a_shader_may_write_only_depth_or_only_under_an_extension() {
    let depth_only = format!("{VERSION_300}{PRECISION}in float a;\nvoid main() {{ if (a < 0.5) discard; }}");
    assert_eq!(check("s.frag", &depth_only, "").expect(0).codes(), [""; 0]);
    let under = |name: &str| format!("void main() {{ int i;\n#ifdef {name}\ngl_FragColor = vec4(1);\n#endif\n}}");
    assert_eq!(check("s.frag", &under("GL_EXT_shader_texture_lod"), "").expect(0).codes(), [""; 0]);
    assert_eq!(check("s.frag", &under("UNDEFINED"), "").expect(0).codes(), ["no-output"]);
}
