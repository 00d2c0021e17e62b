//! Makes the value of a `call` the result of its stage: one row of texels, with a component in each.

use super::stage::Stage;
use crate::check::Analysis;
use crate::diagnostic::wording::join;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::glsl::CALL_OPENING;
use crate::layout::Layout;
use crate::target::Target;
use crate::tensor::{Dtype, Shape, Tensor};
use crate::tree::{Module, Precision, Predefined, Scalar, StmtKind, Storage, Type, Variable};

/// A float cannot hold every integer, so each takes two texels: its high 16 bits, and its low ones.
const HALF: f64 = 65536.0;

pub fn make_result(stage: &mut Stage) -> Result<()> {
    let (module, entry) = (&mut stage.module, stage.entry);
    let kernel = &mut stage.step.assembly.kernel;
    let refuse =
        |message: String| Diagnostic::error(Code::UnsupportedConstruct, message).at(kernel.output_shape.span.clone());
    let Some(StmtKind::Expr(value)) = module[entry].body.pop().map(|statement| statement.kind) else {
        return Err(refuse("a call is one expression".into()).into());
    };
    let ty = module[value].ty.clone();
    let (scalar, sizes, components): (_, _, Vec<_>) = match ty {
        Type::Vector(scalar, 1) => (scalar, vec![], vec!["v".to_owned()]),
        Type::Vector(scalar, size) => (scalar, vec![size], (0..size).map(|at| format!("v[{at}]")).collect()),
        Type::Matrix { columns, rows } => {
            let components = (0..columns * rows).map(|at| format!("v[{}][{}]", at / rows, at % rows));
            (Scalar::Float, vec![columns, rows], components.collect())
        }
        _ => return Err(refuse(format!("this is `{ty}`, but a call must give a scalar, a vector or a matrix")).into()),
    };
    let dtype = match scalar {
        Scalar::Float => Dtype::Float32,
        Scalar::Int => Dtype::Int32,
        Scalar::Uint => Dtype::Uint32,
        Scalar::Bool => Dtype::Bool,
    };
    let split = |component: &String| {
        [format!("float({component} >> 16)"), format!("float({component} & {}(65535))", Type::Vector(scalar, 1))]
    };
    // GLSL ES 1.00 has no operators on bits.
    let split_by_division = |component: &String| {
        let high = format!("(({component} - ({component} < 0 ? 65535 : 0)) / 65536)");
        [format!("float({high})"), format!("float({component} - {high} * 65536)")]
    };
    let texels = |split: &dyn Fn(&String) -> [String; 2]| match is_split(dtype) {
        true => Vec::from_iter(components.iter().flat_map(split)),
        false => Vec::from_iter(components.iter().map(|component| format!("float({component})"))),
    };
    let in_text = if stage.analysis.language == Target::Webgl1 { texels(&split_by_division) } else { texels(&split) };
    stage.call_text = Some(storing_text(&stage.analysis, module, &ty, &in_text));

    for (id, output) in module.variables.iter_mut().filter(|(_, variable)| variable.storage == Storage::Output) {
        (output.storage, output.predefined) = (Storage::Private, None);
        module.globals.insert(0, StmtKind::Declare(id, None).into());
    }
    let store = module.link(&format!(
        "out vec4 glc_result;
        void glc_store({ty} v) {{ glc_result = vec4(float[]({})[int(gl_FragCoord.x)]); }}",
        join(texels(&split), ", ")
    ));
    let stored = module.call(store, vec![value]);
    module[entry].body.push(StmtKind::Expr(stored).into());

    let stored_sizes = sizes.iter().copied().chain(is_split(dtype).then_some(2)).collect();
    (kernel.output_shape.value, kernel.output_dtype) = (Shape::new(sizes)?, dtype);
    stage.step.assembly.output = Layout::in_a_row(Shape::new(stored_sizes)?);
    Ok(())
}

/// The shader with a `main` that stores the call's value. No line moves.
fn storing_text(analysis: &Analysis, module: &Module, ty: &Type, texels: &[String]) -> String {
    let is_colour = |variable: &&Variable| variable.storage == Storage::Output && variable.predefined.is_none();
    let (declaration, output) = match module.variables.values().find(is_colour) {
        None if analysis.language == Target::Webgl2 => ("out highp vec4 glc_result; ", "glc_result".to_owned()),
        None if module.variables.values().any(|it| it.predefined == Some(Predefined::FragData)) => {
            ("", "gl_FragData[0]".into())
        }
        None => ("", "gl_FragColor".to_owned()),
        Some(own) => ("", own.name.clone() + if matches!(own.ty, Type::Array(..)) { "[0]" } else { "" }),
    };
    let precision = if Precision::applies_to(ty) { "highp " } else { "" };
    let choices =
        join(texels.iter().enumerate().map(|(at, texel)| format!("gl_FragCoord.x < {}.0 ? {texel}", at + 1)), " : ");
    let store = format!("void glc_store({precision}{ty} v) {{ {output} = vec4({choices} : 0.0); }}");
    let text = analysis.shader.text();
    let (before, call) = text.rsplit_once(CALL_OPENING).unwrap_or((text, ""));
    format!(
        "{before}{declaration}{store} void main() {{ glc_store((\n{}",
        call.trim_end().trim_end_matches("; }").to_owned() + "); }\n"
    )
}

fn is_split(dtype: Dtype) -> bool {
    matches!(dtype, Dtype::Int32 | Dtype::Uint32)
}

impl Stage {
    pub fn is_call(&self) -> bool {
        self.drawing().is_some_and(|drawing| drawing.call.is_some())
    }

    /// Its result, from the floats of its output in row-major order.
    pub fn result_from(&self, floats: Vec<f32>) -> Tensor {
        let kernel = &self.step.assembly.kernel;
        if !(self.is_call() && is_split(kernel.output_dtype)) {
            return Tensor::from_floats(self.output().shape.clone(), kernel.output_dtype, floats);
        }
        let joined = floats.chunks(2).map(|halves| HALF * f64::from(halves[0]) + f64::from(halves[1]));
        Tensor::new(kernel.output_shape.value.clone(), kernel.output_dtype, joined)
    }
}
