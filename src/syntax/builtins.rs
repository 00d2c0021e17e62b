//! The words that GLSL ES gives a meaning to.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::types::{Numeric, Scalar};
use crate::target::Target;

const KEYWORDS: &str = "break const continue discard do else false for highp if in inout invariant lowp mediump out \
    precision return struct true uniform void while sampler2D samplerCube attribute varying";

const KEYWORDS_SINCE_300: &str = "case centroid default flat layout smooth switch sampler3D sampler2DShadow \
    samplerCubeShadow sampler2DArray sampler2DArrayShadow isampler2D isampler3D isamplerCube isampler2DArray \
    usampler2D usampler3D usamplerCube usampler2DArray";

/// Reserved or taken in GLSL ES 3.10, but free in 1.00 or 3.00.
const WORDS_OF_310: &str = "active atomic_uint buffer coherent common filter noperspective partition patch precise \
    readonly resource restrict sample shared subroutine writeonly image2D image3D imageCube image2DArray \
    barrier bitCount bitfieldExtract bitfieldInsert bitfieldReverse findLSB findMSB frexp imageLoad imageSize \
    imageStore imulExtended ldexp memoryBarrier packSnorm4x8 packUnorm4x8 textureGather uaddCarry umulExtended \
    unpackSnorm4x8 unpackUnorm4x8 usubBorrow";

/// The built-in functions of GLSL ES 1.00 and 3.00, by the WebGL version that has them.
const BUILTIN_FUNCTIONS: [(Option<Target>, &str); 3] = [
    (
        None,
        "abs acos all any asin atan ceil clamp cos cross degrees distance dot equal exp exp2 faceforward floor fract \
         greaterThan greaterThanEqual inversesqrt length lessThan lessThanEqual log log2 matrixCompMult max min mix \
         mod normalize not notEqual pow radians reflect refract sign sin smoothstep sqrt step tan",
    ),
    (Some(Target::Webgl1), "texture2D texture2DProj textureCube"),
    (
        Some(Target::Webgl2),
        "acosh asinh atanh cosh dFdx dFdy determinant floatBitsToInt floatBitsToUint fwidth intBitsToFloat inverse \
         isinf isnan modf outerProduct packHalf2x16 packSnorm2x16 packUnorm2x16 round roundEven sinh tanh texelFetch \
         texelFetchOffset texture textureGrad textureLod textureOffset textureProj textureSize transpose trunc \
         uintBitsToFloat unpackHalf2x16 unpackSnorm2x16 unpackUnorm2x16",
    ),
];

fn lists(words: &str, word: &str) -> bool {
    words.match_indices(word).any(|(at, _)| {
        let is_edge = |byte: Option<&u8>| byte.is_none_or(|&byte| byte == b' ');
        is_edge(words.as_bytes().get(at.wrapping_sub(1))) && is_edge(words.as_bytes().get(at + word.len()))
    })
}

pub fn builtin_functions<'a>(target: Target) -> impl Iterator<Item = &'a str> + Clone {
    let lists = BUILTIN_FUNCTIONS.iter().filter(move |(only, _)| only.is_none_or(|only| only == target));
    lists.flat_map(|(_, names)| names.split(' '))
}

pub fn is_builtin_function(word: &str, target: Target) -> bool {
    BUILTIN_FUNCTIONS.iter().any(|(only, names)| only.is_none_or(|only| only == target) && lists(names, word))
}

/// Whether `word` names a scalar, vector or matrix type in `target`.
pub fn is_type_word(word: &str, target: Target) -> bool {
    match Numeric::named(word) {
        Some(Numeric::Vector(scalar, _)) => scalar != Scalar::Uint || target == Target::Webgl2,
        Some(Numeric::Matrix { .. }) => !word.contains('x') || target == Target::Webgl2,
        _ => false,
    }
}

pub fn is_keyword(word: &str, target: Target) -> bool {
    // It is asked of every word of every shader.
    static SINCE: LazyLock<FxHashMap<&str, Target>> = LazyLock::new(|| {
        let since = |words: &'static str, target| words.split(' ').map(move |word| (word, target));
        since(KEYWORDS, Target::Webgl1).chain(since(KEYWORDS_SINCE_300, Target::Webgl2)).collect()
    });
    SINCE.get(word).is_some_and(|&since| since == Target::Webgl1 || target == Target::Webgl2)
        || is_type_word(word, target)
}

/// Whether code for `target` may declare `word` although GLSL ES 3.10 has taken it.
pub fn is_newer_word(word: &str, target: Target) -> bool {
    let is_from_300 = || {
        let is_taken = |target| is_builtin_function(word, target) || is_keyword(word, target);
        is_taken(Target::Webgl2) && !is_taken(Target::Webgl1)
    };
    lists(WORDS_OF_310, word) || (target == Target::Webgl1 && is_from_300())
}
