//! WGSL and SPIR-V, by way of `naga`.
//!
//! `naga` gets ANGLE's translation of the compute shader, in which variables are zeroed, indices
//! are clamped, and `&&` and `||` have become conditionals, since `naga` would evaluate both sides.

mod block;
mod desktop;
mod gaps;
mod hazards;

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use crate::compile::Stage;
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::syntax::{Lexer, TokenKind};
use crate::validate::{self, Job, PREFIX};

pub struct Module {
    module: naga::Module,
    info: ModuleInfo,
}

/// What the entry point uses. A pipeline with an automatic layout takes no other binding.
pub struct Interface {
    pub bindings: Vec<usize>,
    pub uniforms: Option<UniformBlock>,
}

pub struct UniformBlock {
    pub binding: usize,
    pub bytes: usize,
    /// One for each of the stage's uniforms.
    pub offsets: Vec<usize>,
}

impl Module {
    pub fn new(stage: &Stage) -> Result<Self> {
        let translated = validate::translate_text(
            &stage.analysis,
            &stage.rules,
            Job::Unfold,
            gaps::close(&stage.analysis)?,
            ["", ""],
        )?;
        let text = desktop::from_translation(stage, &translated)?;
        let options = naga::front::glsl::Options::from(naga::ShaderStage::Compute);
        let mut module = naga::front::glsl::Frontend::default().parse(&options, &text).map_err(|errors| {
            let first = errors.errors.first();
            refusal(
                stage,
                first.map_or(String::new(), |error| error.kind.to_string()),
                first.and_then(|error| text.get(error.meta.to_range()?)),
            )
        })?;
        restore_names(&mut module);
        module.functions.iter_mut().for_each(|(_, function)| gaps::end_cases(&mut function.body));
        let validate = |module: &naga::Module| {
            Validator::new(ValidationFlags::all(), Capabilities::default()).validate(module).map_err(|error| {
                let causes =
                    std::iter::successors(Some(error.as_inner() as &dyn std::error::Error), |error| error.source());
                let place = error.spans().last().and_then(|(span, _)| text.get(span.to_range()?));
                refusal(stage, causes.last().map(ToString::to_string).unwrap_or_default(), place)
            })
        };
        validate(&module)?;
        naga::compact::compact(&mut module, naga::compact::KeepUnused::No);
        Ok(Self { info: validate(&module)?, module })
    }

    pub fn wgsl(&self) -> Result<String> {
        let text = naga::back::wgsl::write_string(&self.module, &self.info, naga::back::wgsl::WriterFlags::empty())
            .map_err(|error| unwritable("WGSL", &error))?;
        // The shortest decimal form of the largest float lies just above it, and browsers refuse that.
        Ok(text.replace(&format!("{}f", f32::MAX), "0x1.fffffep+127f"))
    }

    pub fn spirv(&self) -> Result<Vec<u8>> {
        use naga::back::spv;
        // The default flags differ between debug and release builds of `naga`.
        let options =
            spv::Options { flags: spv::WriterFlags::empty(), force_loop_bounding: false, ..spv::Options::default() };
        let words =
            spv::write_vec(&self.module, &self.info, &options, None).map_err(|error| unwritable("SPIR-V", &error))?;
        Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
    }

    pub fn interface(&self) -> Interface {
        let mut interface = Interface { bindings: Vec::new(), uniforms: None };
        for (_, global) in self.module.global_variables.iter() {
            let Some(binding) = global.binding.as_ref().map(|resource| resource.binding as usize) else { continue };
            match &self.module.types[global.ty].inner {
                naga::TypeInner::Struct { members, span } if global.space == naga::AddressSpace::Uniform => {
                    let offsets = members.iter().map(|member| member.offset as usize).collect();
                    interface.uniforms =
                        Some(UniformBlock { binding, bytes: (*span as usize).next_multiple_of(16), offsets });
                }
                _ => interface.bindings.push(binding),
            }
        }
        interface
    }
}

/// Takes ANGLE's prefix off again. The back ends make names unique and legal themselves.
fn restore_names(module: &mut naga::Module) {
    fn restore(name: &mut Option<String>) {
        *name = name.take().map(|name| name.strip_prefix(PREFIX).map_or(name.clone(), str::to_owned));
    }
    module.global_variables.iter_mut().for_each(|(_, global)| restore(&mut global.name));
    module.constants.iter_mut().for_each(|(_, constant)| restore(&mut constant.name));
    for (_, function) in module.functions.iter_mut() {
        restore(&mut function.name);
        function.arguments.iter_mut().for_each(|argument| restore(&mut argument.name));
        function.local_variables.iter_mut().for_each(|(_, local)| restore(&mut local.name));
    }
    for (handle, mut ty) in module.types.iter().map(|(handle, ty)| (handle, ty.clone())).collect::<Vec<_>>() {
        if let naga::TypeInner::Struct { members, .. } = &mut ty.inner {
            members.iter_mut().for_each(|member| restore(&mut member.name));
            restore(&mut ty.name);
            if module.types.get(&ty).is_none() {
                module.types.replace(handle, ty);
            }
        }
    }
}

/// The translation has no line of the user's, so the place is found by the words of `snippet`.
fn refusal(stage: &Stage, why: String, snippet: Option<&str>) -> Error {
    let analysis = &stage.analysis;
    let words = Lexer::new(snippet.unwrap_or_default()).filter(|token| token.kind == TokenKind::Word);
    let words: Vec<_> = words.map(|token| token.text.strip_prefix(PREFIX).unwrap_or(token.text)).collect();
    let uses =
        |word: &str| analysis.user_tokens().filter(|&token| analysis.code.text(token) == word).collect::<Vec<_>>();
    let rarest = words.iter().map(|word| uses(word)).filter(|uses| !uses.is_empty()).min_by_key(Vec::len);
    let span = rarest.and_then(|uses| analysis.token_span(uses[0]));
    let message = format!("this cannot be exported to WGSL or SPIR-V: {}", why.replace(PREFIX, ""));
    Diagnostic::error(Code::UnsupportedConstruct, message).at(span).with_help("write it in another way").into()
}

fn unwritable(language: &str, error: &dyn std::error::Error) -> Error {
    Diagnostic::error(Code::UnsupportedConstruct, format!("this cannot be written as {language}: {error}")).into()
}
