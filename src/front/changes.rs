//! Values that a caller of the library gives a case, in place of the file's.

use std::sync::Arc;

use super::shader::picture_shape;
use crate::diagnostic::wording::suggest;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::io::picture::Picture;
use crate::program::{Case, DataFile, Origin, UniformValue, Values};
use crate::source::{Source, Spanned};
use crate::tensor::{Dtype, Tensor};

/// The name of the sources made here.
pub const CALLER: &str = "<caller>";

impl Case {
    /// Replaces an input. Its shape may differ from the file's, unless a pass reshapes it or feeds back into it.
    pub fn set_input(&mut self, name: &str, tensor: Tensor) -> Result<()> {
        let Some(index) = self.inputs.iter().position(|input| *input.name == name) else {
            let help = suggest(name, self.inputs.iter().map(|input| input.name.as_str()));
            return Err(Diagnostic::error(Code::Usage, format!("the program has no input `{name}`"))
                .with_helps(help)
                .into());
        };
        let (input, shape) = (&mut self.inputs[index], tensor.dims().clone());
        let mut readers = Vec::new();
        let as_picture = |shape| Picture::size_of(shape).and_then(|[height, width, _]| picture_shape(width, height));
        for pass in self.passes.iter_mut().filter(|_| *input.shape != shape) {
            let variables = pass.kernel.variables.iter_mut().enumerate();
            for (position, variable) in
                variables.filter(|(position, _)| pass.origins[*position] == Origin::Input(index))
            {
                let (old, new) = match variable.sampler {
                    Some(_) => (as_picture(&input.shape)?, as_picture(&shape)?),
                    None => (input.shape.value.clone(), shape.clone()),
                };
                if variable.shape != old || pass.repeat.is_some_and(|repeat| repeat.feedback == position) {
                    let message =
                        format!("the pass `{}` needs `{name}` to have shape {}, not {shape}", pass.name, *input.shape);
                    return Err(Diagnostic::error(Code::ShapeMismatch, message).at(input.shape.span.clone()).into());
                }
                readers.push((variable, new));
            }
        }
        readers.into_iter().for_each(|(variable, shape)| (variable.shape, variable.is_shape_assumed) = (shape, false));
        (input.shape.value, input.is_shape_assumed) = (shape, false);
        (input.dtype, input.is_integer) = (tensor.dtype(), tensor.dtype() != Dtype::Float32);
        input.values = Some(Values::Loaded(DataFile::Npy(Arc::new(tensor))));
        Ok(())
    }

    /// Gives a uniform its numbers, in every pass. [`compile`](Self::compile) holds them to its type.
    pub fn set_uniform(&mut self, name: &str, values: &[f64]) {
        let span = Source::file(CALLER, name).whole();
        let (name, values) =
            (Spanned { value: name.to_owned(), span: span.clone() }, Spanned { value: values.to_vec(), span });
        for pass in &mut self.passes {
            pass.uniforms.retain(|uniform| *uniform.name != *name);
            pass.uniforms.push(UniformValue { name: name.clone(), values: values.clone() });
        }
    }
}
