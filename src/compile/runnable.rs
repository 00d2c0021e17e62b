//! What a valid shader may have that glc checks but cannot run.

use super::stage::Stage;
use crate::check::ShaderKind;
use crate::diagnostic::{Code, Diagnostic};
use crate::program::Role;
use crate::tree::{Builtin, ExprKind, Operation, Predefined, Storage, Type, Variable, VariableId};

impl Stage {
    /// Why it cannot be run. A kernel has none of these.
    pub fn obstacles(&self) -> Vec<Diagnostic> {
        let Some(drawing) = self.drawing() else { return Vec::new() };
        let start = self.analysis.shader.code.span(0..0);
        let usage =
            |message: &str, help: &str| vec![Diagnostic::error(Code::Usage, message).at(start.clone()).with_help(help)];
        match drawing.role {
            Role::Vertex => {
                usage("a vertex shader draws nothing by itself", "run a fragment shader with `--vertex FILE`")
            }
            Role::Library if drawing.call.is_none() => {
                usage("this has no `main`, so it draws nothing", "evaluate one of its functions with `--call`")
            }
            _ => self.parts().flat_map(Self::own_obstacles).collect(),
        }
    }

    fn own_obstacles(&self) -> Vec<Diagnostic> {
        let (module, analysis) = (&self.module, &self.analysis);
        let refuse = |token: Option<usize>, what: String, help: &str| {
            let fault = Diagnostic::error(Code::UnsupportedConstruct, format!("glc can check {what}, but not run it"));
            fault.at(token.and_then(|token| analysis.token_span(token))).with_help(help)
        };
        let word = |word: &str| analysis.user_tokens().find(|&token| analysis.code.text(token) == word);
        let mut faults = Vec::new();
        for id in module.variables_reached_from(self.entry) {
            let found = self.obstacle_in(id).map(|(what, help)| refuse(word(&module[id].name), what, help));
            faults.extend(found);
        }
        for expr in module.expressions_reached_from(self.entry).into_iter().map(|id| &module[id]) {
            let token = Some(expr.tokens.start);
            match (&expr.kind, &expr.operands[..]) {
                (ExprKind::Index, &[base, index])
                    if self.kind == ShaderKind::Fragment
                        && matches!(module[base].kind, ExprKind::Variable(id) if module[id].storage == Storage::Output)
                        && module[base].ty.is_aggregate()
                        && module[index].bits() != Some(0) =>
                {
                    faults.push(refuse(token, "a shader with several outputs".into(), ONE_OUTPUT));
                }
                (ExprKind::Apply(Operation::Builtin(builtin)), _) if INTERPOLATING.contains(builtin) => {
                    faults.push(refuse(
                        token,
                        format!("`{}`", builtin.name()),
                        "a picture has one sample for each pixel",
                    ));
                }
                _ => {}
            }
        }
        let perspective = word("noperspective").filter(|_| self.vertex.is_some());
        faults
            .extend(perspective.map(|token| refuse(Some(token), "`noperspective`".into(), "multiply by `w` yourself")));
        let discard = word("discard").filter(|_| self.is_call() && module.may_discard(self.entry));
        faults.extend(discard.map(|token| refuse(Some(token), "`discard` in a call".into(), NO_PIXEL)));
        faults
    }

    /// What it is, and the way around.
    fn obstacle_in(&self, id: VariableId) -> Option<(String, &'static str)> {
        let Variable { name, ty, storage, predefined, tokens, .. } = &self.module[id];
        let is_fragment = self.kind == ShaderKind::Fragment;
        let is_colour = |other: &Variable| other.storage == Storage::Output && other.predefined.is_none();
        Some(match (storage, predefined) {
            (Storage::UniformBlock, _) => (format!("the uniform block of `{name}`"), "use plain uniforms"),
            (Storage::Uniform, _) if ty.holds_sampler() && self.binding_of(id).is_none() => {
                (format!("`{name}`, which is `{ty}`"), "glc gives pictures only to a plain `uniform sampler2D`")
            }
            (_, Some(Predefined::FragDepth)) => (format!("`{name}`"), "there is no depth buffer: later triangles win"),
            (_, Some(Predefined::Other)) => (format!("`{name}`"), "glc draws plain triangles into one picture"),
            // The function that stores a call's value has a `gl_FragCoord` of its own, which no code of the user's names.
            (Storage::Input, _)
                if self.is_call()
                    && self
                        .analysis
                        .user_expressions(&self.module)
                        .any(|(_, expr)| expr.kind == ExprKind::Variable(id)) =>
            {
                (format!("`{name}` in a call"), NO_PIXEL)
            }
            (Storage::Input, None) if !is_fragment && !ty.is_vector() => {
                (format!("the attribute `{name}`, which is `{ty}`"), "give it a vector for each column")
            }
            (Storage::Input, None) if is_fragment && self.vertex.is_none() && self.coordinates() != Some(name) => {
                let help = "give its vertex shader with `--vertex FILE` or `vertexCodeFile`; without one, only a `vec2` \
                            with a name such as `uv` or `texCoord` gets a value";
                (format!("a shader that reads the varying `{name}` on its own"), help)
            }
            (Storage::Output, None) if is_fragment && *ty.without_array() != Type::VEC4 => {
                (format!("the output `{name}`, which is `{ty}`"), "a picture has four channels: make it a `vec4`")
            }
            (Storage::Output, None)
                if is_fragment
                    && (self.module.variables.values().filter(|it| is_colour(it)).count() > 1
                        || self.has_other_location(tokens.start)) =>
            {
                ("a shader with several outputs, or one at another location".into(), ONE_OUTPUT)
            }
            _ => return None,
        })
    }

    /// Whether the declaration that holds this token has a `location` or an `index` other than 0.
    fn has_other_location(&self, token: usize) -> bool {
        let code = &self.analysis.code;
        let mut declaration = (0..token).rev().take_while(|&at| !matches!(code.text(at), ";" | "}"));
        declaration.any(|at| code.text(at) == "=" && code.text(at + 1).trim_end_matches(['u', 'U']) != "0")
    }
}

const ONE_OUTPUT: &str = "glc draws into one picture, at location 0: give each output a pass of its own";
const NO_PIXEL: &str = "a call is at no pixel: pass what it needs as an argument";
const INTERPOLATING: [Builtin; 3] =
    [Builtin::InterpolateAtCentroid, Builtin::InterpolateAtSample, Builtin::InterpolateAtOffset];
