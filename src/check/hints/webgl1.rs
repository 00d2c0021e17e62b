//! What WebGL 1 lacks, each with a form that works on both targets.

use super::Fault;
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::{Scalar, is_keyword};
use crate::target::Target;

const COUNTED_LOOP: &str =
    "loop up to a constant and leave early: `for (int i = 0; i < 1024; i++) { if (i >= n) break; ... }`";
const BY_ARITHMETIC: &str = "use `int` arithmetic: multiply or divide by a power of two, and take low bits with `imod`";

pub fn advise(fault: &Fault<'_>, diagnostic: Diagnostic) -> Diagnostic {
    let is_webgl1 = fault.analysis.language == Target::Webgl1 && diagnostic.is_error();
    match restriction(fault, &diagnostic).filter(|_| is_webgl1) {
        Some((what, portable)) => Diagnostic {
            code: Code::Webgl1Restriction,
            message: format!("WebGL 1 {what}"),
            help: vec![portable.to_owned()],
            ..diagnostic
        },
        None => diagnostic,
    }
}

/// What the restriction is, and the way around it.
fn restriction(fault: &Fault<'_>, diagnostic: &Diagnostic) -> Option<(String, &'static str)> {
    let (reason, quoted) = (fault.reason, fault.quoted);
    let says = |words: &[&str]| words.iter().any(|words| reason.contains(words));
    let found = |what: &str, portable| Some((what.to_owned(), portable));
    let lacks = |word: &str, portable| Some((format!("has no `{word}`"), portable));
    let newer_word = [fault.near(0), fault.near(-1)]
        .into_iter()
        .find(|word| is_keyword(word, Target::Webgl2) && !is_keyword(word, Target::Webgl1));

    if says(&["type of loop is not allowed"]) {
        found("has only `for` loops", COUNTED_LOOP)
    } else if says(&["statically assigned to within"]) {
        found(
            "lets only a loop's header change its index",
            "copy the index into another variable, or skip steps with `continue`",
        )
    } else if says(&[
        "Loop index",
        "loop index",
        "init declaration",
        "Missing condition",
        "Invalid condition",
        "Invalid relational",
        "Missing expression",
        "Invalid expression",
        "Invalid operator",
    ]) {
        found(
            "needs a loop's start, bound and step to be constants, with one index declared in its header",
            COUNTED_LOOP,
        )
    } else if says(&["Index expression"]) {
        found(
            "indexes only by constants and loop indices",
            "search for it: `for (int i = 0; i < N; i++) { if (i == index) value = a[i]; }`",
        )
    } else if says(&["modulus operator"]) {
        lacks("%", "use `imod(a, b)` for integers, which is `a - a / b * b`, and `mod(a, b)` for floats")
    } else if says(&["bit-wise operator"]) {
        found("has no bit operations", BY_ARITHMETIC)
    } else if says(&["suffix unsupported"]) {
        found("has no `f` suffix", "leave it out: write `2.0`")
    } else if says(&["Unsigned integers"]) {
        found("has no unsigned integers", "use `int`")
    } else if says(&[
        "array constructor",
        "first-class array",
        "implicitly sized array",
        "Invalid operation for arrays",
    ]) {
        found("cannot build, assign or compare whole arrays", "declare `float a[2];` and set one element at a time")
    } else if says(&["methods are supported"]) {
        lacks(".length()", "keep the size in a `const int`")
    } else if matches!(quoted, "switch" | "default") {
        lacks("switch", "use `if` and `else if`")
    } else if says(&["storage qualifier supported"]) {
        found("has no `in` or `out` globals", "use `attribute` and `varying`, and write to `gl_FragColor`")
    } else if let Some(word) = newer_word.filter(|_| diagnostic.code != Code::TypeMismatch) {
        lacks(word, "use `int`, `float`, their vectors and square matrices")
    } else if says(&["no matching overloaded"]) {
        missing_function(fault)
    } else {
        None
    }
}

fn missing_function(fault: &Fault<'_>) -> Option<(String, &'static str)> {
    let takes_ints = fault
        .subject
        .is_some_and(|call| call.operands.iter().all(|argument| argument.ty.scalar() == Some(Scalar::Int)));
    let portable = match fault.quoted {
        name @ ("abs" | "sign" | "min" | "max" | "clamp") if takes_ints => {
            return Some((
                format!("has `{name}` only for floats"),
                "convert there and back, as in `int(min(float(a), float(b)))`",
            ));
        }
        "texture" | "textureLod" => "use `texture2D`, or `sampleTexture(x, uv)`, which works on both targets",
        "texelFetch" | "textureSize" => "read inputs through their getters, and sizes through shape uniforms",
        "dFdx" | "dFdy" | "fwidth" => {
            "it needs the extension `OES_standard_derivatives`; a kernel can subtract neighbouring elements"
        }
        "trunc" => "write `sign(x) * floor(abs(x))`",
        "round" | "roundEven" if fault.analysis.shader.catalog.signatures(fault.quoted).is_empty() => {
            "write `floor(x + 0.5)`, which rounds halves up"
        }
        "sinh" | "cosh" | "tanh" => "write it with `exp`, as in `1.0 - 2.0 / (exp(2.0 * x) + 1.0)` for `tanh`",
        "asinh" | "acosh" | "atanh" => "write it with `log`, as in `log(x + sqrt(x * x + 1.0))` for `asinh`",
        "modf" => "the whole part is `sign(x) * floor(abs(x))`; subtract it for the rest",
        "transpose" | "inverse" | "determinant" | "outerProduct" => "write it out from the matrix's elements",
        "floatBitsToInt" | "floatBitsToUint" | "intBitsToFloat" | "uintBitsToFloat" => {
            "use `isnan`, `isinf` or `glc_encodeFloat`"
        }
        _ => return None,
    };
    Some((format!("has no `{}`", fault.quoted), portable))
}
