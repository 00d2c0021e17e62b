//! The variables that the language declares.

use std::sync::Arc;

use super::node::{Storage, Variable};
use super::precision::Precision::{self, High, Low, Medium};
use super::types::{Field, Struct, Type};
use crate::syntax::Scalar;
use crate::target::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predefined {
    FragCoord,
    FrontFacing,
    PointCoord,
    FragColor,
    FragData,
    FragDepth,
    DepthRange,
    Position,
    PointSize,
    VertexId,
    InstanceId,
    GlobalInvocationId,
    /// One of an extension, which glc checks but gives no meaning.
    Other,
}

/// The number of the struct of `gl_DepthRange`. A module counts its own from 1.
const DEPTH_RANGE_STRUCT: usize = 0;

/// `limit` gives the value of a constant such as `gl_MaxDrawBuffers`.
pub fn variable(name: &str, language: Target, limit: &dyn Fn(&str) -> Option<i32>) -> Option<Variable> {
    use Predefined::*;
    use Storage::{Input, Output};
    if let Some(value) = limit(name) {
        let constant = Variable::new(name, Type::INT, Storage::Const);
        return Some(Variable { precision: Some(Medium), value: Some([value.cast_unsigned()].into()), ..constant });
    }
    let array = |element: Type, length| Some(element.array(limit(length)?.try_into().ok()?));
    let vec2 = Type::Vector(Scalar::Float, 2);
    let by_version = if language == Target::Webgl1 { Medium } else { High };
    let (predefined, storage, precision, ty) = match name.strip_prefix("gl_")? {
        "FragCoord" => (FragCoord, Input, by_version, Type::VEC4),
        "FrontFacing" => (FrontFacing, Input, High, Type::BOOL),
        "PointCoord" => (PointCoord, Input, Medium, vec2),
        "FragColor" => (FragColor, Output, Medium, Type::VEC4),
        "FragData" => (FragData, Output, Medium, array(Type::VEC4, "gl_MaxDrawBuffers")?),
        "FragDepth" | "FragDepthEXT" => (FragDepth, Output, High, Type::FLOAT),
        "DepthRange" => (DepthRange, Input, High, depth_range()),
        "Position" => (Position, Output, High, Type::VEC4),
        "GlobalInvocationID" => (GlobalInvocationId, Input, High, Type::Vector(Scalar::Uint, 3)),
        "PointSize" => (PointSize, Output, by_version, Type::FLOAT),
        "VertexID" => (VertexId, Input, High, Type::INT),
        "InstanceID" => (InstanceId, Input, High, Type::INT),
        "DrawID" | "BaseVertex" | "BaseInstance" => (Other, Input, High, Type::INT),
        "ViewID_OVR" => (Other, Input, High, Type::UINT),
        "ClipDistance" => (Other, Output, High, array(Type::FLOAT, "gl_MaxClipDistances")?),
        "CullDistance" => (Other, Output, High, array(Type::FLOAT, "gl_MaxCullDistances")?),
        "SecondaryFragColorEXT" => (Other, Output, Medium, Type::VEC4),
        "SecondaryFragDataEXT" => (Other, Output, Medium, array(Type::VEC4, "gl_MaxDualSourceDrawBuffersEXT")?),
        "SampleID" | "NumSamples" => (Other, Input, Low, Type::INT),
        "SamplePosition" => (Other, Input, Medium, vec2),
        "SampleMaskIn" => (Other, Input, High, Type::INT.array(1)),
        "SampleMask" => (Other, Output, High, Type::INT.array(1)),
        _ => return None,
    };
    let precision = Precision::applies_to(&ty).then_some(precision);
    Some(Variable { precision, predefined: Some(predefined), ..Variable::new(name, ty, storage) })
}

fn depth_range() -> Type {
    let fields =
        ["near", "far", "diff"].map(|name| Field { name: name.into(), ty: Type::FLOAT, precision: Some(High) });
    Type::Struct(Arc::new(Struct::new("gl_DepthRangeParameters", fields.into(), DEPTH_RANGE_STRUCT)))
}
