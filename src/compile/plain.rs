//! A `.frag` or `.vert` file, which is validated as it stands.

use std::path::Path;

use crate::check::{self, Analysis, Rules, ShaderKind, extensions};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::glsl::Shader;
use crate::io;
use crate::limits::MAX_CODE_BYTES;
use crate::source::{CodeBuilder, View};
use crate::target::{Profile, Target};

pub fn is_plain_shader(path: &Path) -> bool {
    matches!(io::extension(path).as_str(), "frag" | "vert")
}

pub struct PlainShader {
    pub analysis: Analysis,
    pub kind: ShaderKind,
}

impl PlainShader {
    pub fn open(path: &Path) -> Result<Self> {
        let file = io::read_source(path)?;
        if file.text().len() > MAX_CODE_BYTES {
            let message = format!("the shader is larger than the limit of {} MiB", MAX_CODE_BYTES >> 20);
            return Err(Diagnostic::error(Code::LimitExceeded, message).in_file(file.name()).into());
        }
        let language = extensions::language_of(file.text());
        let mut code = CodeBuilder::default();
        code.push(file.text(), file.whole());
        let analysis = analyse(Shader::plain(code.finish(View::File)), language, language)?;
        Ok(Self {
            analysis,
            kind: if io::extension(path) == "vert" { ShaderKind::Vertex } else { ShaderKind::Fragment },
        })
    }

    /// The warnings, if a context of `target` accepts it.
    pub fn validate(&self, target: Target, profile: &Profile) -> Result<Vec<Diagnostic>> {
        let rules = Rules { kind: self.kind, target, limits: profile.limits(target), has_extensions: true };
        let label =
            |found: Diagnostic| Diagnostic { target: Some(target), ..found }.in_file(self.analysis.shader.code.name());
        let judge = |analysis: &Analysis| check::validate(analysis, &rules, profile, None);
        let Analysis { shader, language, .. } = &self.analysis;
        // Another context has other extensions, so `#ifdef` may choose other code.
        let verdict = match target == *language {
            true => judge(&self.analysis),
            false => analyse(shader.clone(), *language, target).and_then(|analysis| judge(&analysis)),
        };
        match verdict {
            Ok((_, warnings)) => Ok(warnings.into_iter().map(label).collect()),
            Err(error) => Err(error.map(label)),
        }
    }
}

fn analyse(shader: Shader, language: Target, context: Target) -> Result<Analysis> {
    Analysis::with_extensions(shader, language, extensions::offered(language, context))
}
