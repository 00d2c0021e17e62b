//! The built-in functions of GLSL ES 1.00 and 3.00 and of WebGL's extensions, and the types that they give.

use super::types::Type;
use crate::syntax::Scalar;

macro_rules! builtins {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Builtin {
            $($variant,)*
            Lookup(Lookup),
        }

        impl Builtin {
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => Lookup::named(name).map(Self::Lookup),
                }
            }

            /// As GLSL ES 3.00 calls it.
            pub fn name(self) -> String {
                match self {
                    $(Self::$variant => $name.to_owned(),)*
                    Self::Lookup(lookup) => lookup.name(),
                }
            }
        }
    };
}

builtins! {
    Radians = "radians", Degrees = "degrees",
    Sin = "sin", Cos = "cos", Tan = "tan", Asin = "asin", Acos = "acos", Atan = "atan",
    Sinh = "sinh", Cosh = "cosh", Tanh = "tanh", Asinh = "asinh", Acosh = "acosh", Atanh = "atanh",
    Pow = "pow", Exp = "exp", Log = "log", Exp2 = "exp2", Log2 = "log2", Sqrt = "sqrt", InverseSqrt = "inversesqrt",
    Abs = "abs", Sign = "sign", Floor = "floor", Trunc = "trunc", Round = "round", RoundEven = "roundEven",
    Ceil = "ceil", Fract = "fract", Mod = "mod", Modf = "modf",
    Min = "min", Max = "max", Clamp = "clamp", Mix = "mix", Step = "step", SmoothStep = "smoothstep",
    IsNan = "isnan", IsInf = "isinf",
    FloatBitsToInt = "floatBitsToInt", FloatBitsToUint = "floatBitsToUint",
    IntBitsToFloat = "intBitsToFloat", UintBitsToFloat = "uintBitsToFloat",
    PackSnorm = "packSnorm2x16", PackUnorm = "packUnorm2x16", PackHalf = "packHalf2x16",
    UnpackSnorm = "unpackSnorm2x16", UnpackUnorm = "unpackUnorm2x16", UnpackHalf = "unpackHalf2x16",
    Length = "length", Distance = "distance", Dot = "dot", Cross = "cross", Normalize = "normalize",
    FaceForward = "faceforward", Reflect = "reflect", Refract = "refract",
    MatrixCompMult = "matrixCompMult", OuterProduct = "outerProduct", Transpose = "transpose",
    Determinant = "determinant", Inverse = "inverse",
    LessThan = "lessThan", LessThanEqual = "lessThanEqual", GreaterThan = "greaterThan",
    GreaterThanEqual = "greaterThanEqual", Equal = "equal", NotEqual = "notEqual",
    Any = "any", All = "all", Not = "not",
    DFdx = "dFdx", DFdy = "dFdy", Fwidth = "fwidth",
    InterpolateAtCentroid = "interpolateAtCentroid", InterpolateAtSample = "interpolateAtSample",
    InterpolateAtOffset = "interpolateAtOffset",
    TextureSize = "textureSize",
}

/// A function that reads a texture. Its arguments are the sampler, the coordinates, a level or two gradients, an
/// offset, and a bias, as far as it has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Lookup {
    /// Its coordinates count texels.
    pub is_fetch: bool,
    /// They are divided by their last component.
    pub is_projective: bool,
    pub has_level: bool,
    pub has_gradients: bool,
    pub has_offset: bool,
}

impl Lookup {
    fn named(name: &str) -> Option<Self> {
        let is_fetch = name.starts_with("texelFetch");
        (is_fetch || name.starts_with("texture")).then(|| Self {
            is_fetch,
            is_projective: name.contains("Proj"),
            has_level: is_fetch || name.contains("Lod"),
            has_gradients: name.contains("Grad"),
            has_offset: name.contains("Offset"),
        })
    }

    fn name(self) -> String {
        let words = [
            (self.is_fetch, "texelFetch"),
            (!self.is_fetch, "texture"),
            (self.is_projective, "Proj"),
            (self.has_level && !self.is_fetch, "Lod"),
            (self.has_gradients, "Grad"),
            (self.has_offset, "Offset"),
        ];
        words.into_iter().filter_map(|(is_there, word)| is_there.then_some(word)).collect()
    }

    /// The position of the offset among the arguments.
    pub fn offset(self) -> Option<usize> {
        self.has_offset.then_some(2 + usize::from(self.has_level) + 2 * usize::from(self.has_gradients))
    }
}

impl Builtin {
    pub fn is_derivative(self) -> bool {
        matches!(self, Self::DFdx | Self::DFdy | Self::Fwidth)
    }

    /// What it gives for these arguments, of which there is at least one.
    pub fn result(self, arguments: &[&Type]) -> Type {
        let (first, last) = (arguments[0], arguments[arguments.len() - 1]);
        let like_first = |scalar| Type::Vector(scalar, first.parts());
        match (self, first) {
            (Self::TextureSize, Type::Sampler(sampler)) => Type::Vector(Scalar::Int, sampler.axes()),
            (_, Type::Sampler(sampler)) => Type::Vector(sampler.texel, if sampler.is_shadow() { 1 } else { 4 }),
            (Self::Length | Self::Distance | Self::Dot | Self::Determinant, _) => Type::FLOAT,
            (Self::Any | Self::All, _) => Type::BOOL,
            (Self::LessThan | Self::LessThanEqual | Self::GreaterThan | Self::GreaterThanEqual, _)
            | (Self::Equal | Self::NotEqual | Self::IsNan | Self::IsInf, _) => like_first(Scalar::Bool),
            (Self::FloatBitsToInt, _) => like_first(Scalar::Int),
            (Self::FloatBitsToUint, _) => like_first(Scalar::Uint),
            (Self::IntBitsToFloat | Self::UintBitsToFloat, _) => like_first(Scalar::Float),
            (Self::PackSnorm | Self::PackUnorm | Self::PackHalf, _) => Type::UINT,
            (Self::UnpackSnorm | Self::UnpackUnorm | Self::UnpackHalf, _) => Type::Vector(Scalar::Float, 2),
            (Self::Step | Self::SmoothStep, _) => last.clone(),
            (Self::Transpose, &Type::Matrix { columns, rows }) => Type::Matrix { columns: rows, rows: columns },
            (Self::OuterProduct, _) => Type::Matrix { columns: last.parts(), rows: first.parts() },
            _ => first.clone(),
        }
    }
}
